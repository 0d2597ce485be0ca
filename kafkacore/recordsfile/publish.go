package recordsfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// PublishOptions says how to publish a file. The zero value is ready to use.
type PublishOptions struct {
	// Options says how to read it. On a compacted topic, Sample and Current come from the topic.
	Options
	// Decode is the reverse of Options.Encode for a stored value, for CSV.
	Decode   func(stored []byte) []byte
	Producer kafkacore.ProducerOptions
	// DryRun checks the file and writes nothing.
	DryRun bool
	// ByHash places every key by its hash, without reading the topic to learn its partition and headers.
	ByHash bool
	// Progress is told how many bytes of the file are done: once through to check, once to write.
	Progress func(writing bool, done, total int64)
}

// Summary says what a file held.
type Summary struct {
	Format    Format
	Columns   []Column
	Records   int // deletions included
	Deletions int
	// Copies counts the tombstones added for copies of the file's keys in other partitions.
	Copies int
}

// PublishFile publishes the file at a path.
func PublishFile(ctx context.Context, cluster *kafkacore.Cluster, topic, path string, options PublishOptions) (Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return Summary{}, err
	}
	defer func() { _ = file.Close() }()
	return Publish(ctx, cluster, topic, file, options)
}

// PublishFS publishes a file of fsys, such as an embed.FS.
func PublishFS(ctx context.Context, cluster *kafkacore.Cluster, topic string, fsys fs.FS, name string, options PublishOptions) (Summary, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return Summary{}, err
	}
	defer func() { _ = file.Close() }()
	return Publish(ctx, cluster, topic, file, options)
}

// Publish checks a whole file and then writes it to a topic. A bad file
// publishes nothing, and the error is then of type Errors. What cannot be read
// twice, such as a pipe, is kept in a temporary file meanwhile.
//
// On a compacted topic, a key that exists is written to the partition where it
// lives, and its copies in other partitions get a tombstone. It keeps its
// headers, unless the format has its own.
func Publish(ctx context.Context, cluster *kafkacore.Cluster, topic string, file io.Reader, options PublishOptions) (Summary, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := options.describe(file); err != nil {
		return Summary{}, err
	}
	producer, err := cluster.NewProducer(options.Producer)
	if err != nil {
		return Summary{}, err
	}
	defer func() { cancel(); _ = producer.Close(ctx) }() // drops what a failure has left
	into, err := findTarget(ctx, cluster, producer, topic, &options)
	if err != nil {
		return Summary{}, err
	}
	content, release, err := rereadable(file)
	if err != nil {
		return Summary{}, err
	}
	defer release()

	summary, err := check(ctx, content, into, &options)
	if err != nil || options.DryRun {
		return summary, err
	}
	if err := into.awaitPlaces(); err != nil {
		return summary, err
	}
	if summary.Copies, err = write(ctx, content, into, &options); err != nil {
		err = fmt.Errorf("the file may be partly written: %w", err)
	}
	return summary, err
}

func check(ctx context.Context, content *io.SectionReader, into *target, options *PublishOptions) (summary Summary, err error) {
	reader, err := NewReader(newPass(ctx, content, false, options.Progress), options.Options)
	if err == nil {
		summary.Format, summary.Columns = reader.Format(), reader.Columns()
		err = reader.Each(func(entry *Entry) error {
			if summary.Records++; entry.Deleted() {
				summary.Deletions++
			}
			return into.limits.Check(&entry.Record)
		})
	}
	return summary, cmp.Or(into.valuesErr, err)
}

func write(ctx context.Context, content *io.SectionReader, into *target, options *PublishOptions) (copies int, err error) {
	reader, err := NewReader(newPass(ctx, content, true, options.Progress), options.Options)
	if err != nil {
		return 0, err
	}
	for entry, err := range reader.All() {
		if err != nil {
			return copies, err
		}
		removed, err := into.write(ctx, entry.Record, !reader.Format().HasHeaders())
		if copies += removed; err != nil {
			return copies, err
		}
	}
	return copies, into.producer.Flush(ctx)
}

// rereadable returns the rest of a file in a form that can be read again and again.
func rereadable(file io.Reader) (content *io.SectionReader, release func(), err error) {
	if file, ok := file.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		start, startErr := file.Seek(0, io.SeekCurrent)
		end, endErr := file.Seek(0, io.SeekEnd)
		if startErr == nil && endErr == nil && end > start {
			return io.NewSectionReader(file, start, end-start), func() {}, nil
		}
	}
	spool, err := os.CreateTemp("", "tidemark-publish-")
	if err != nil {
		return nil, nil, err
	}
	_ = os.Remove(spool.Name()) // where the system allows it, not even a crash leaves the file behind
	release = func() { _ = errors.Join(spool.Close(), os.Remove(spool.Name())) }
	size, err := io.Copy(spool, &capped{file, MaxFileBytes})
	if err != nil {
		release()
		return nil, nil, err
	}
	return io.NewSectionReader(spool, 0, size), release, nil
}

// pass reads the content once, tells of its progress, and ends with ctx.
type pass struct {
	ctx      context.Context
	content  *io.SectionReader
	done     int64
	writing  bool
	progress func(writing bool, done, total int64)
}

func newPass(ctx context.Context, content *io.SectionReader, writing bool, progress func(bool, int64, int64)) *pass {
	return &pass{ctx: ctx, content: content, writing: writing, progress: progress}
}

func (p *pass) Read(buffer []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := p.content.ReadAt(buffer, p.done)
	if p.done += int64(n); p.progress != nil {
		p.progress(p.writing, p.done, p.content.Size())
	}
	return n, err
}
