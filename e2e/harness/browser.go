package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/tidemark-kafka/tidemark/e2e/need"
)

var chromium struct {
	once  sync.Once
	ctx   context.Context
	close context.CancelFunc
	err   error
}

func sharedChromium(t testing.TB) context.Context {
	t.Helper()
	path := need.Chromium(t)
	chromium.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.IgnoreCertErrors,
			chromedp.DisableGPU, chromedp.StartTimeout(patience), chromedp.Flag("no-sandbox", os.Getuid() == 0),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		chromium.ctx, _ = chromedp.NewContext(allocator)
		chromium.close, chromium.err = stop, chromedp.Do(chromium.ctx)
	})
	check(t, chromium.err)
	return chromium.ctx
}

func closeChromium() {
	if chromium.close != nil {
		chromium.close()
	}
}

// Browser is a tab with cookies of its own. Its methods take CSS selectors, wait
// for what they need, and fail the test. So do script errors and CSP violations.
type Browser struct {
	t    testing.TB
	ctx  context.Context
	base string
}

// Browser opens a tab that sends the client's token. For one that has to sign
// in by the form, call it on As("").
func (c Client) Browser(t testing.TB) *Browser {
	t.Helper()
	ctx, cancel := chromedp.NewContext(sharedChromium(t), chromedp.WithNewBrowserContext())
	b := &Browser{t: t, ctx: ctx, base: c.URL}
	var faults sync.Map
	t.Cleanup(func() {
		cancel()
		for fault := range faults.Range {
			t.Errorf("in the browser: %s", fault)
		}
	})
	check(t, chromedp.Listen(ctx, func(event any) {
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			faults.Store(fmt.Sprintf("%s %+v", thrown.ExceptionDetails.Text, thrown.ExceptionDetails.Exception), nil)
		} else if entry, ok := event.(*log.EventEntryAdded); ok && strings.Contains(entry.Entry.Text, "Content Security Policy") {
			faults.Store(entry.Entry.Text, nil)
		}
	}))
	b.Do(chromedp.EmulateViewport(1280, 800), command(emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	if c.Token != "" {
		b.Do(command(network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: network.Headers{"Authorization": "Bearer " + c.Token}}))
	}
	return b
}

func command[P, R any](name cdp.Command[P, R], params P) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		_, err := cdp.Call(ctx, tab, name, params)
		return err
	})
}

// Do runs steps of chromedp.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

// Open loads a path of the console, or a whole URL.
func (b *Browser) Open(path string) {
	b.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = b.base + path
	}
	b.Do(chromedp.Navigate(path))
}

// Eval returns the value of a JavaScript expression or promise, as a string.
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	value, err := b.eval(expression)
	check(b.t, err)
	return value
}

func (b *Browser) eval(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+") ?? ''))()", chromedp.EvalAwaitPromise))
}

// Wait waits, across page loads, until the page is at rest and an expression is
// truthy. It returns that value as a string.
func (b *Browser) Wait(expression string) string {
	b.t.Helper()
	const atRest = `document.readyState === "complete" && !document.querySelector(".htmx-swapping, .htmx-settling, .htmx-added")`
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		value, err := b.eval(atRest + " && (" + expression + ") || ''")
		if value != "" {
			return value
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s (%v) on\n%.3000s", expression, err, b.Eval(`location.href + "\n" + document.body.innerText`))
		}
	}
}

// visible is an expression for the shown elements that match and hold the text.
func visible(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].filter(e => e.checkVisibility() && (e.innerText + " " + (e.ariaLabel ?? "")).includes(%s))`, Quote(selector), Quote(text))
}

// Quote writes text as a JavaScript string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// See waits until an element that matches shows the text, which may be empty.
func (b *Browser) See(selector, text string) {
	b.t.Helper()
	b.Wait(visible(selector, text) + ".length")
}

// Gone waits until no element that matches shows the text.
func (b *Browser) Gone(selector, text string) {
	b.t.Helper()
	b.Wait("!" + visible(selector, text) + ".length")
}

// Text returns the text of the first shown element that matches.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return b.Wait(visible(selector, "") + "[0]?.innerText")
}

// Click clicks, with the mouse, the first element that matches, shows the text
// and is neither disabled nor covered.
func (b *Browser) Click(selector, text string) {
	b.t.Helper()
	var x, y float64
	_, err := fmt.Sscan(b.Wait(visible(selector, text)+`.values().map(e => {
		e.scrollIntoView({block: "nearest", inline: "nearest"});
		const box = e.getClientRects()[0], x = box.x + box.width / 2, y = box.y + box.height / 2;
		return !e.disabled && e.contains(document.elementFromPoint(x, y)) && x + " " + y;
	}).find(Boolean)`), &x, &y)
	check(b.t, err)
	b.Do(chromedp.MouseClickXY(x, y))
}

// Fill sets the value of an input, a textarea or a select, and leaves the focus there.
func (b *Browser) Fill(selector, value string) {
	b.t.Helper()
	b.Wait(visible(selector, "") + `.slice(0, 1).map(e => {
		e.focus();
		e.value = ` + Quote(value) + `;
		for (const name of ["input", "change"]) e.dispatchEvent(new Event(name, {bubbles: true}));
	}).length`)
}

// Press types keys where the focus is; package kb of chromedp names the special ones.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	b.Do(chromedp.KeyEvent(keys))
}

// Upload chooses a file in a file input.
func (b *Browser) Upload(selector, path string) {
	b.t.Helper()
	b.Wait("document.querySelector(" + Quote(selector) + ")")
	b.Do(chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
}
