// Package pagetest drives a page in Chromium as a reader would, through the DevTools protocol on a pipe.
package pagetest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// Browser is one tab.
type Browser struct {
	t        *testing.T
	requests *os.File
	replies  *bufio.Reader
	lastID   int
	session  string
}

// Open shows a file. The test is skipped if there is no chromium on the PATH.
func Open(t *testing.T, path string) *Browser {
	t.Helper()
	b := start(t)
	var opened struct{ TargetID, SessionID string }
	b.call(&opened, "Target.createTarget", `{"url": "about:blank"}`)
	b.call(&opened, "Target.attachToTarget", `{"targetId": %q, "flatten": true}`, opened.TargetID)
	b.session = opened.SessionID
	b.call(nil, "Emulation.setFocusEmulationEnabled", `{"enabled": true}`)
	b.call(nil, "Page.navigate", `{"url": %q}`, "file://"+path)
	b.Eval(`new Promise((done) => document.readyState === "complete" ? done() : addEventListener("load", done))`)
	return b
}

func start(t *testing.T) *Browser {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on the PATH")
	}
	g := NewWithT(t)
	profile, err := os.MkdirTemp("", "chromium-") // not t.TempDir, which fails if a helper of Chromium's still writes
	g.Expect(err).To(Succeed())
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --remote-debugging-pipe")
	args = append(args, "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	itsInput, requests, err := os.Pipe()
	g.Expect(err).To(Succeed())
	defer itsInput.Close()
	replies, itsOutput, err := os.Pipe()
	g.Expect(err).To(Succeed())
	defer itsOutput.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := exec.CommandContext(ctx, chromium, args...)
	cmd.ExtraFiles = []*os.File{itsInput, itsOutput}
	t.Cleanup(func() {
		requests.Close() // which ends it
		_ = cmd.Wait()
		cancel()
		replies.Close()
		_ = os.RemoveAll(profile)
	})
	g.Expect(cmd.Start()).To(Succeed())
	return &Browser{t: t, requests: requests, replies: bufio.NewReader(replies)}
}

func (b *Browser) call(result any, method, parameters string, values ...any) {
	b.t.Helper()
	g := NewWithT(b.t)
	b.lastID++
	request, err := json.Marshal(struct {
		ID      int             `json:"id"`
		Session string          `json:"sessionId,omitempty"`
		Method  string          `json:"method"`
		Params  json.RawMessage `json:"params"`
	}{b.lastID, b.session, method, fmt.Appendf(nil, parameters, values...)})
	g.Expect(err).To(Succeed())
	g.Expect(b.requests.Write(append(request, 0))).Error().To(Succeed())
	for {
		message, err := b.replies.ReadBytes(0)
		g.Expect(err).To(Succeed(), method)
		var reply struct {
			ID            int
			Result, Error json.RawMessage
		}
		g.Expect(json.Unmarshal(message[:len(message)-1], &reply)).To(Succeed())
		if reply.ID != b.lastID {
			continue
		}
		g.Expect(string(reply.Error)).To(BeEmpty(), method)
		if result != nil {
			g.Expect(json.Unmarshal(reply.Result, result)).To(Succeed())
		}
		return
	}
}

// Eval returns the value of a JavaScript expression, as a string.
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call(&reply, "Runtime.evaluate", `{"expression": %q, "awaitPromise": true}`, "(async () => String(await ("+
		expression+")))()")
	NewWithT(b.t).Expect(string(reply.ExceptionDetails)).To(BeEmpty(), expression)
	return reply.Result.Value
}

// Screen sets the size of the window, and the system's colour scheme: light or dark.
func (b *Browser) Screen(width, height int, scheme string) {
	b.t.Helper()
	b.call(nil, "Emulation.setDeviceMetricsOverride",
		`{"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": false}`, width, height)
	b.call(nil, "Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": %q}]}`, scheme)
}

// Tab presses that key, and returns the text of what then has the focus.
func (b *Browser) Tab() string {
	b.t.Helper()
	b.press(`"key": "Tab", "windowsVirtualKeyCode": 9`)
	return b.Eval("document.activeElement.textContent")
}

// Enter presses that key.
func (b *Browser) Enter() {
	b.t.Helper()
	b.press(`"key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"`)
}

func (b *Browser) press(key string) {
	b.t.Helper()
	b.call(nil, "Input.dispatchKeyEvent", `{"type": "keyDown", %s}`, key)
	b.call(nil, "Input.dispatchKeyEvent", `{"type": "keyUp", %s}`, key)
}

// Overflows reports whether the page scrolls sideways.
func (b *Browser) Overflows() bool {
	b.t.Helper()
	return b.Eval("document.documentElement.scrollWidth > document.documentElement.clientWidth") == "true"
}

// HardToRead returns the classes of any text whose contrast with the page is below WCAG's 4.5.
func (b *Browser) HardToRead() string {
	b.t.Helper()
	return b.Eval(`{run() {
  const linear = (v) => (v / 255 <= 0.04045 ? v / 255 / 12.92 : ((v / 255 + 0.055) / 1.055) ** 2.4);
  const light = (colour) => colour.match(/\d+/g).slice(0, 3).map(linear)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const paper = light(getComputedStyle(document.body).backgroundColor);
  return [...document.querySelectorAll("p, a, .verdict, .faint, .tag")].filter((e) => {
    const ink = light(getComputedStyle(e).color);
    return Math.max(ink / paper, paper / ink) < 4.5;
  }).map((e) => e.tagName + "." + e.className);
}}.run()`)
}

// Picture keeps a picture of the window for people to look at, if $HARUSPEX_TEST_PICTURES names a folder.
func (b *Browser) Picture(name string) {
	b.t.Helper()
	if os.Getenv(picturesVariable) != "" {
		b.capture("Page.captureScreenshot", name+".png")
	}
}

// Print returns the page as a PDF file, and keeps it as Picture does.
func (b *Browser) Print(name string) []byte {
	b.t.Helper()
	return b.capture("Page.printToPDF", name+".pdf")
}

const picturesVariable = "HARUSPEX_TEST_PICTURES"

func (b *Browser) capture(method, name string) []byte {
	b.t.Helper()
	var captured struct{ Data []byte }
	b.call(&captured, method, "{}")
	if dir := os.Getenv(picturesVariable); dir != "" {
		NewWithT(b.t).Expect(os.WriteFile(filepath.Join(dir, name), captured.Data, 0o644)).To(Succeed())
	}
	return captured.Data
}
