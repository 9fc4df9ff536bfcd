package canary

import (
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// Zone is the domain under which a token is looked up. It is reserved, so no real server has it.
const Zone = "canary.test."

func query(token string) ([]byte, error) {
	name, err := dnsmessage.NewName(token + "." + Zone)
	if err != nil {
		return nil, err
	}
	message := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: 1, RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: name, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	}
	return message.Pack()
}

// parseQuery returns the first label of a query's name, and the answer that there is no such name.
func parseQuery(datagram []byte) (label string, refusal []byte, isQuery bool) {
	var message dnsmessage.Message
	if message.Unpack(datagram) != nil || message.Response || len(message.Questions) != 1 {
		return "", nil, false
	}
	label, _, _ = strings.Cut(message.Questions[0].Name.String(), ".")
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: message.ID, Response: true, RCode: dnsmessage.RCodeNameError},
		Questions: message.Questions,
	}
	refusal, err := reply.Pack()
	return label, refusal, err == nil
}
