package canary

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/haruspex/haruspex/framework/probe"
)

// Query asks a NameServer for the address of a name. Names end in a dot.
type Query struct {
	Protocol probe.Protocol `json:"protocol"`
	Server   string         `json:"server"`
	Name     string         `json:"name"`
	// After, if set, is asked for first, on the same socket. Beside, if set, is the first question of the same message.
	After  string `json:"after,omitempty"`
	Beside string `json:"beside,omitempty"`
}

// Answer is an address, or else why there is none: a response code such as "Refused", or an errno name.
type Answer struct {
	Address string `json:"address,omitempty"`
	Failure string `json:"failure,omitempty"`
}

const (
	// NoSuchName is the Failure for a name that ends in NoAddress.
	NoSuchName = "NameError"
	// NotSent is the Failure of a query whose After got no answer.
	NotSent = "not sent"
)

// FindClusterDNS returns a query for the API server's name, to the resolver that the pod was given.
type FindClusterDNS struct{}

// Op implements probe.Request.
func (FindClusterDNS) Op() probe.Op[Query] { return "find-cluster-dns" }

// LookUp makes the queries at once, and returns their answers in the same order.
type LookUp struct {
	Queries []Query
	// IPv6 asks for that kind of address.
	IPv6     bool
	Patience time.Duration
}

// Op implements probe.Request.
func (LookUp) Op() probe.Op[[]Answer] { return "look-up" }

// Ask returns the answer for the last of the names, which go in one message. ctx must have a deadline.
func (c *Connection) Ask(ctx context.Context, ipv6 bool, names ...string) (answer Answer, _ error) {
	query := dnsmessage.Message{Header: dnsmessage.Header{ID: uint16(rand.Uint32()), RecursionDesired: true}}
	for _, text := range names {
		name, err := dnsmessage.NewName(text)
		if err != nil {
			return answer, err
		}
		question := dnsmessage.Question{Name: name, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
		if ipv6 {
			question.Type = dnsmessage.TypeAAAA
		}
		query.Questions = append(query.Questions, question)
	}
	message, err := query.Pack()
	if err != nil {
		return answer, err
	}
	if _, isStream := c.Conn.(*net.TCPConn); isStream {
		message = framed(message)
	}
	err = c.exchange(ctx, message, func() (err error) {
		answer, err = c.readAnswer(query.ID)
		return err
	})
	return answer, err
}

// readAnswer passes over the replies to earlier queries, which may have been sent twice.
func (c *Connection) readAnswer(id uint16) (Answer, error) {
	for {
		message, err := c.readMessage()
		if err != nil {
			return Answer{}, err
		}
		var reply dnsmessage.Message
		if reply.Unpack(message) != nil {
			return Answer{}, errors.New(c.RemoteAddr().String() + " is not a name server")
		}
		if reply.ID != id {
			continue
		}
		for _, resource := range reply.Answers {
			switch body := resource.Body.(type) {
			case *dnsmessage.AResource:
				return Answer{Address: netip.AddrFrom4(body.A).String()}, nil
			case *dnsmessage.AAAAResource:
				return Answer{Address: netip.AddrFrom16(body.AAAA).String()}, nil
			}
		}
		return Answer{Failure: strings.TrimPrefix(reply.RCode.String(), "RCode")}, nil
	}
}

func (c *Connection) readMessage() ([]byte, error) {
	if _, isStream := c.Conn.(*net.TCPConn); isStream {
		return readFramed(c.replies)
	}
	message := make([]byte, 1500)
	length, err := c.Read(message)
	return message[:length], err
}
