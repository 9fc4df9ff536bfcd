package match

import (
	"fmt"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/lab"
)

// BeAccepted matches a lab.Answer that admits the object.
func BeAccepted() types.GomegaMatcher { return Show("it to be accepted", lab.Answer.Accepted) }

// BeRefusedWith matches a lab.Answer with this status, whose message has this text in upper or lower case.
func BeRefusedWith(status int, text string) types.GomegaMatcher {
	return Show(fmt.Sprintf("a %d that says %q", status, text), func(answer lab.Answer) bool {
		return answer.Status == status && strings.Contains(strings.ToLower(answer.Message), strings.ToLower(text))
	})
}
