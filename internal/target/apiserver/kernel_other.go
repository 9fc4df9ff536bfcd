//go:build !linux

package apiserver

import (
	"errors"
	"syscall"
)

// Off Linux, Suits is false and a check gets a kind cluster.

func diesWithParent() *syscall.SysProcAttr { return nil }

func reservePort() (port int, release func(), err error) { return 0, nil, errors.ErrUnsupported }
