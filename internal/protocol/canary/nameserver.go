package canary

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// NameServerMode is a first argument for the probe. It runs a NameServer on the ports in PortsVariable, whose
// address is in AddressVariable. It prints each name that it is asked for, on a line of its own.
const NameServerMode = "name-server"

// AddressVariable holds an IP address.
const AddressVariable = "HARUSPEX_ADDRESS"

// NoAddress ends the names that a NameServer does not know.
const NoAddress = ".invalid."

// NameServer gives every name the same address, over UDP and TCP. It asks no other server.
type NameServer struct {
	Address netip.Addr
	// Asked is told of every question, before it is answered.
	Asked func(name string)
}

// Listen is Server.Listen.
func (s NameServer) Listen(ctx context.Context, address string) (port int, err error) {
	streams, datagrams, err := listen(ctx, address)
	if err != nil {
		return 0, err
	}
	go accept(streams, s.converse)
	go func() {
		buffer := make([]byte, 1500)
		for {
			length, from, err := datagrams.ReadFrom(buffer)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if reply, err := s.answer(buffer[:length]); err == nil {
				_, _ = datagrams.WriteTo(reply, from)
			}
		}
	}()
	return streams.Addr().(*net.TCPAddr).Port, nil
}

func (s NameServer) converse(connection net.Conn) {
	for connection.SetDeadline(time.Now().Add(silentFor)) == nil {
		message, err := readFramed(connection)
		if err == nil {
			message, err = s.answer(message)
		}
		if err == nil {
			_, err = connection.Write(framed(message))
		}
		if err != nil {
			return
		}
	}
}

func (s NameServer) answer(query []byte) ([]byte, error) {
	var message dnsmessage.Message
	if message.Unpack(query) != nil || message.Response || len(message.Questions) == 0 {
		return nil, errors.New("it is not a query")
	}
	for _, question := range message.Questions {
		s.Asked(question.Name.String())
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: message.ID, Response: true, Authoritative: true},
		Questions: message.Questions,
	}
	last := message.Questions[len(message.Questions)-1]
	answer := dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: last.Name, Class: last.Class, TTL: 300}}
	switch {
	case strings.HasSuffix(last.Name.String(), NoAddress):
		reply.RCode = dnsmessage.RCodeNameError
	case last.Type == dnsmessage.TypeA && s.Address.Is4():
		answer.Body = &dnsmessage.AResource{A: s.Address.As4()}
	case last.Type == dnsmessage.TypeAAAA && s.Address.Is6():
		answer.Body = &dnsmessage.AAAAResource{AAAA: s.Address.As16()}
	}
	if answer.Body != nil {
		reply.Answers = append(reply.Answers, answer)
	}
	return reply.Pack()
}

// framed is a DNS message as it goes over TCP.
func framed(message []byte) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(message))), message...)
}

func readFramed(stream io.Reader) ([]byte, error) {
	var length uint16
	if err := binary.Read(stream, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err := io.ReadFull(stream, message)
	return message, err
}
