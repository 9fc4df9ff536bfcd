package apiserver

import (
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// diesWithParent also gives the child its own process group, so that Ctrl-C reaches only the runner.
func diesWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// reservePort holds a free port on loopback until release, since kube-apiserver cannot choose one itself.
//
// The socket is bound and does not listen. So the kernel gives the port to nobody who asks for a free one,
// and only a program of the same user's that sets SO_REUSEPORT can listen on it.
func reservePort() (port int, release func(), err error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, err
	}
	release = func() { _ = unix.Close(socket) }
	if port, err = bindShared(socket); err != nil {
		release()
		return 0, nil, err
	}
	return port, release, nil
}

func bindShared(socket int) (port int, err error) {
	if err := unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1); err != nil {
		return 0, err
	}
	if err := unix.Bind(socket, &unix.SockaddrInet4{Addr: netip.MustParseAddr(loopback).As4()}); err != nil {
		return 0, err
	}
	bound, err := unix.Getsockname(socket)
	if err != nil {
		return 0, err
	}
	return bound.(*unix.SockaddrInet4).Port, nil
}
