package schema

import (
	"context"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// builtIn holds imports that Confluent's serializers do not register as references.
//
//go:embed protos
var builtIn embed.FS

func compileProtos(source protocompile.Resolver, names ...string) (linker.Files, error) {
	fallback := &protocompile.SourceResolver{Accessor: func(name string) (io.ReadCloser, error) {
		return builtIn.Open("protos/" + name)
	}}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.CompositeResolver{source, fallback})}
	return compiler.Compile(context.Background(), names...)
}

// protoMessage reads and writes one message type, without a frame.
type protoMessage struct {
	descriptor protoreflect.MessageDescriptor
	types      linker.Resolver
}

// LocalMessages compiles the .proto files under the folders, which are also
// their import paths, and returns their messages by full name.
func LocalMessages(folders []string) (map[string]*Schema, error) {
	var names []string
	for _, folder := range folders {
		err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && name != "." && entry.IsDir() && entry.Name()[0] == '.' {
				return fs.SkipDir // Kubernetes keeps second copies of a volume's files in one
			}
			if strings.HasSuffix(name, ".proto") && !slices.Contains(names, name) {
				names = append(names, name)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", folder, err)
		}
	}
	files, err := compileProtos(&protocompile.SourceResolver{ImportPaths: folders}, names...)
	if err != nil {
		return nil, err
	}
	messages := map[string]*Schema{}
	for _, file := range files {
		for _, message := range allMessages(file.Messages()) {
			messages[string(message.FullName())] = &Schema{Encoding: recordjson.Protobuf, language: protoMessage{message, files.AsResolver()}}
		}
	}
	return messages, nil
}

func allMessages(list protoreflect.MessageDescriptors) (all []protoreflect.MessageDescriptor) {
	for i := range list.Len() {
		if message := list.Get(i); !message.IsMapEntry() {
			all = append(append(all, message), allMessages(message.Messages())...)
		}
	}
	return all
}

func (m protoMessage) decode(dst, payload []byte) ([]byte, string, error) {
	message := dynamicpb.NewMessage(m.descriptor)
	if err := (proto.UnmarshalOptions{RecursionLimit: maxDepth / 2}).Unmarshal(payload, message); err != nil {
		return nil, "", err
	}
	w := protoWriter{out: dst, types: m.types}
	w.message(message)
	return w.out, string(m.descriptor.FullName()), w.err
}

func (m protoMessage) encode(dst, json []byte, _ string) ([]byte, error) {
	message := dynamicpb.NewMessage(m.descriptor)
	if err := (protojson.UnmarshalOptions{Resolver: m.types}).Unmarshal(json, message); err != nil {
		return nil, fmt.Errorf("%s: %w", m.descriptor.FullName(), err)
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, message)
}

// protoFile is a registry's schema. Each value starts with the path to its message.
type protoFile struct {
	messages protoreflect.MessageDescriptors
	types    linker.Resolver
}

func compileProtobuf(text string, references []Source) (*protoFile, error) {
	const root = "(schema)"
	sources := map[string]string{root: text}
	for _, reference := range references {
		sources[reference.Name] = reference.Text
	}
	files, err := compileProtos(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)}, root)
	if err != nil {
		return nil, err
	}
	if files[0].Messages().Len() == 0 {
		return nil, errors.New("it defines no message")
	}
	return &protoFile{files[0].Messages(), files.AsResolver()}, nil
}

func (f *protoFile) decode(dst, payload []byte) ([]byte, string, error) {
	r := avroReader{in: payload} // the path is in the same zigzag varints
	message, choices := f.messages.Get(0), f.messages
	for steps := r.long(); steps > 0 && r.err == nil; steps-- {
		if i, ok := r.choice(choices.Len()); ok {
			message = choices.Get(int(i))
			choices = message.Messages()
		}
	}
	if r.err != nil {
		return nil, "", errors.New("it names none of the schema's messages")
	}
	return protoMessage{message, f.types}.decode(dst, r.in)
}

// encode writes the named message or, without a name, the only top-level one that fits.
func (f *protoFile) encode(dst, json []byte, name string) (stored []byte, failure error) {
	for _, message := range allMessages(f.messages) {
		_, nested := message.Parent().(protoreflect.MessageDescriptor)
		if name == "" && nested || name != "" && name != string(message.FullName()) {
			continue
		}
		encoded, err := protoMessage{message, f.types}.encode(appendPath(slices.Clip(dst), message), json, "")
		switch {
		case err != nil:
			failure = errors.Join(failure, err)
		case stored != nil:
			return nil, fmt.Errorf(`several messages fit; name one, as in "message":%q`, message.FullName())
		default:
			stored = encoded
		}
	}
	if stored != nil {
		return stored, nil
	}
	if failure == nil {
		failure = fmt.Errorf("it has no message %s", name)
	}
	return nil, failure
}

func appendPath(dst []byte, message protoreflect.MessageDescriptor) []byte {
	var path []int
	for nested := true; nested; message, nested = message.Parent().(protoreflect.MessageDescriptor) {
		path = append(path, message.Index())
	}
	if len(path) == 1 && path[0] == 0 {
		return append(dst, 0) // short for the first message
	}
	dst = binary.AppendVarint(dst, int64(len(path)))
	for _, index := range slices.Backward(path) {
		dst = binary.AppendVarint(dst, int64(index))
	}
	return dst
}
