// Package canary is a server that the run aims at, and its client. The server keeps its own log of
// what arrived, so that "blocked" never rests on the client's word alone.
//
// A message is one line with a token, and the answer repeats it. A DNS query counts as its name's
// first label. Over TCP, the line "? PREFIX" gets the logged tokens that start with PREFIX.
package canary

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxLine = 128
	// maxArrivals bounds the log. Past it the oldest half goes, and a caller misses the first token that it sent.
	maxArrivals = 100_000
	// silentFor is how long a connection may send nothing.
	silentFor      = 2 * time.Minute
	maxConnections = 1024
	logRequest     = "? "
)

var validToken = regexp.MustCompile(`^hx-[a-z0-9-]{8,60}$`)

// Server answers on any number of ports, with one log.
type Server struct {
	// Arrived, if set, is told of each token that is logged.
	Arrived func(token string, from, at net.Addr)

	mu     sync.Mutex
	tokens []string
}

// Listen takes an address for TCP and UDP, and answers there until ctx ends. It returns the port.
// An address with no host is every address of both families.
func (s *Server) Listen(ctx context.Context, address string) (port int, err error) {
	streams, datagrams, err := listen(ctx, address)
	if err != nil {
		return 0, err
	}
	go accept(streams, s.converse)
	go s.receive(datagrams)
	return streams.Addr().(*net.TCPAddr).Port, nil
}

func listen(ctx context.Context, address string) (net.Listener, net.PacketConn, error) {
	var config net.ListenConfig
	family := "" // Go would take 0.0.0.0 for both
	if given, err := netip.ParseAddrPort(address); err == nil && given.Addr().Is4() {
		family = "4"
	} else if err == nil {
		family = "6"
	}
	streams, err := config.Listen(ctx, "tcp"+family, address)
	if err != nil {
		return nil, nil, err
	}
	datagrams, err := config.ListenPacket(ctx, "udp"+family, streams.Addr().String())
	if err != nil {
		return nil, nil, errors.Join(err, streams.Close())
	}
	context.AfterFunc(ctx, func() { _, _ = streams.Close(), datagrams.Close() })
	return streams, datagrams, nil
}

func accept(streams net.Listener, converse func(net.Conn)) {
	slots := make(chan struct{}, maxConnections)
	for {
		connection, err := streams.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		slots <- struct{}{}
		go func() {
			converse(connection)
			_ = connection.Close()
			<-slots
		}()
	}
}

func (s *Server) converse(connection net.Conn) {
	lines := bufio.NewScanner(connection)
	lines.Buffer(nil, maxLine)
	for connection.SetDeadline(time.Now().Add(silentFor)) == nil && lines.Scan() {
		prefix, asked := strings.CutPrefix(lines.Text(), logRequest)
		switch {
		case asked && validToken.MatchString(prefix):
			_ = json.NewEncoder(connection).Encode(s.logged(prefix))
		case s.record(lines.Text(), connection.RemoteAddr(), connection.LocalAddr()):
			fmt.Fprintln(connection, lines.Text())
		default:
			return
		}
	}
}

// receive never answers with more than it was sent, so it cannot amplify a forged datagram.
func (s *Server) receive(datagrams net.PacketConn) {
	buffer := make([]byte, 1500)
	for {
		length, from, err := datagrams.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		token, reply := strings.TrimSpace(string(buffer[:length])), buffer[:length]
		if label, refusal, isQuery := parseQuery(reply); isQuery {
			token, reply = label, refusal
		}
		if s.record(token, from, datagrams.LocalAddr()) && len(reply) <= length {
			_, _ = datagrams.WriteTo(reply, from)
		}
	}
}

func (s *Server) record(token string, from, at net.Addr) bool {
	if !validToken.MatchString(token) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.tokens) == maxArrivals {
		s.tokens = slices.Clone(s.tokens[maxArrivals/2:])
	}
	s.tokens = append(s.tokens, token)
	if s.Arrived != nil {
		s.Arrived(token, from, at)
	}
	return true
}

func (s *Server) logged(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := slices.DeleteFunc(append([]string{}, s.tokens...), func(token string) bool {
		return !strings.HasPrefix(token, prefix)
	})
	slices.Sort(found)
	return slices.Compact(found)
}
