package harness

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

//go:embed axe-core-4.14.1/axe.min.js
var axe string

const seriousFindings = `axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => violations
	.filter(v => v.impact === "serious" || v.impact === "critical")
	.map(v => v.id + ": " + v.nodes.slice(0, 3).map(n => n.html + "\n" + n.failureSummary).join("\n")).join("\n"))`

// Audit fails the test if axe-core finds anything serious in light or dark, or if
// the page scrolls sideways at 375 px. With TIDEMARK_SCREENSHOTS set to a folder,
// it saves NAME-dark.png, NAME-light.png and NAME-phone.png there.
func (b *Browser) Audit(name string) {
	b.t.Helper()
	b.Wait("true")
	if b.Eval("typeof axe") == "undefined" {
		b.Do(chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
			_, err := chromedp.Evaluate[bool](axe+"\n;true")(ctx, tab)
			return err
		}))
	}
	for _, scheme := range []string{"dark", "light"} {
		b.Do(command(emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
			{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
		}}))
		if findings := b.Eval(seriousFindings); findings != "" {
			b.t.Errorf("%s, %s: %s", name, scheme, findings)
		}
		b.screenshot(name + "-" + scheme)
	}
	b.Do(chromedp.EmulateViewport(375, 740))
	if b.Eval("document.documentElement.scrollWidth > innerWidth") == "true" {
		b.t.Errorf("%s is wider than a screen of 375 px", name)
	}
	b.screenshot(name + "-phone")
	b.Do(chromedp.EmulateViewport(1280, 800))
}

func (b *Browser) screenshot(name string) {
	b.t.Helper()
	if dir := os.Getenv("TIDEMARK_SCREENSHOTS"); dir != "" {
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		check(b.t, err)
		check(b.t, os.MkdirAll(dir, 0o750))
		check(b.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o600))
	}
}
