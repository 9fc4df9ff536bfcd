package canary

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

// resendEvery makes up for a datagram that is lost by chance.
const resendEvery = 500 * time.Millisecond

// Connection is a client of one canary, over TCP or UDP.
type Connection struct {
	net.Conn
	replies *bufio.Reader
}

// Dial connects. network is tcp or udp.
func Dial(ctx context.Context, network, address string) (*Connection, error) {
	connection, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &Connection{connection, bufio.NewReader(connection)}, nil
}

// Send returns nil once the canary has repeated the token. ctx must have a deadline.
func (c *Connection) Send(ctx context.Context, token string) error {
	return c.exchange(ctx, []byte(token+"\n"), func() error {
		reply, err := c.replies.ReadString('\n')
		if err == nil && reply != token+"\n" {
			err = fmt.Errorf("%s is not a canary: it answered %.40q", c.RemoteAddr(), reply)
		}
		return err
	})
}

// LookUp asks a resolver for the token under Zone. Any answer will do.
func (c *Connection) LookUp(ctx context.Context, token string) error {
	message, err := query(token)
	if err != nil {
		return err
	}
	return c.exchange(ctx, message, func() error {
		_, err := c.replies.ReadByte()
		return err
	})
}

// Log returns the tokens with a prefix that the canary has had, on any port.
func (c *Connection) Log(ctx context.Context, prefix string) (tokens []string, err error) {
	err = c.exchange(ctx, []byte(logRequest+prefix+"\n"), func() error {
		return json.NewDecoder(c.replies).Decode(&tokens)
	})
	return tokens, err
}

func (c *Connection) exchange(ctx context.Context, message []byte, readReply func() error) error {
	last, _ := ctx.Deadline()
	_, lossy := c.Conn.(*net.UDPConn)
	for {
		deadline := last
		if next := time.Now().Add(resendEvery); lossy && next.Before(last) {
			deadline = next
		}
		err := c.exchangeOnce(deadline, message, readReply)
		if deadline.Equal(last) || !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}

func (c *Connection) exchangeOnce(deadline time.Time, message []byte, readReply func() error) error {
	if err := c.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := c.Write(message); err != nil {
		return err
	}
	return readReply()
}
