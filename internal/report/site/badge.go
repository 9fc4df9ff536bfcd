package site

import (
	"fmt"
	"html"
	"unicode/utf8"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

const badgeFile = "badge.svg"

var badgeColours = map[reports.Result]string{
	reports.Passed:     "#1a7f37",
	reports.Failed:     "#b3201b",
	reports.Incomplete: "#7d5200",
}

func badge(label string, result reports.Result, note string) []byte {
	message := string(result)
	if note != "" {
		message += ", " + note
	}
	label = plaintext.Line(label)
	// A fixed-width font, so that a text's width is known without the font.
	width := func(text string) int { return 7*utf8.RuneCountInString(text) + 12 }
	left, right := width(label), width(message)
	return fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img"><title>%[4]s: %[5]s</title>
<rect width="%[1]d" height="20" fill="#444"/><rect x="%[2]d" width="%[3]d" height="20" fill="%[6]s"/>
<g fill="#fff" font-family="monospace" font-size="11.5" text-anchor="middle">`+
			`<text x="%[7]d" y="14">%[4]s</text><text x="%[8]d" y="14">%[5]s</text></g></svg>
`, left+right, left, right, html.EscapeString(label), message, badgeColours[result], left/2, left+right/2)
}
