// Package format decodes keys and values for people to read, and encodes what
// they write.
package format

// Config is a cluster's format settings.
type Config struct{}

// Formats holds a cluster's format settings. A nil *Formats has the defaults.
type Formats struct{}

// New checks the settings. It contacts nothing.
func New(Config) (*Formats, error) { return &Formats{}, nil }

// Options are the reader's choices.
type Options struct {
	Raw     bool // exact bytes, as base64
	Decrypt bool // the reader has the right to decrypt this topic
}

// View returns the topic as one reader sees it. It is cheap.
func (f *Formats) View(topic string, opts Options) *View { return &View{raw: opts.Raw} }
