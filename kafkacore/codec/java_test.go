package codec_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/java"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

// askJava returns the result of the operation on each input, nil where it throws.
func askJava(t *testing.T, operation string, inputs [][]byte) (results [][]byte) {
	var questions strings.Builder
	for _, input := range inputs {
		fmt.Fprintf(&questions, "%s %x\n", operation, input)
	}
	program := java.Program{Main: "testdata/CrossCheck.java", Artifacts: []string{
		"com.google.code.gson:gson:2.15.0", "org.springframework.security:spring-security-crypto:7.2.0",
	}}
	for line := range strings.Lines(program.Run(t, questions.String())) {
		result, err := hex.AppendDecode([]byte{}, []byte(strings.TrimSpace(line)))
		if err != nil {
			result = nil
		}
		results = append(results, result)
	}
	if len(results) != len(inputs) {
		t.Fatalf("%d answers to %d questions", len(results), len(inputs))
	}
	return results
}

func TestEncryptionAgreesWithSpring(t *testing.T) {
	t.Parallel()
	encrypted, err := codec.Encrypted(codec.Bytes(), "päss", "12ab")
	if err != nil {
		t.Fatal(err)
	}
	plain := [][]byte{{}, []byte("value"), []byte("Zürich €"), bytes.Repeat([]byte{0, 0xff, 7}, 5000)}
	var ours [][]byte
	for i, theirs := range askJava(t, "encrypt", plain) {
		if got, err := encrypted.Decode(theirs); err != nil || !reflect.DeepEqual(got, plain[i]) {
			t.Errorf("Spring's %.20q decrypts to %.20q: %v", plain[i], got, err)
		}
		stored, _ := encrypted.Encode(plain[i])
		ours = append(ours, stored)
	}
	if got := askJava(t, "decrypt", ours); !reflect.DeepEqual(got, plain) {
		t.Errorf("Spring decrypts ours to %.20q", got)
	}
}

func TestLenientJSONAgreesWithGson(t *testing.T) {
	t.Parallel()
	var texts [][]byte
	for text := range lenientTexts {
		texts = append(texts, []byte(text))
	}
	pieces := []string{
		"{", "}", "[", "]", ",", ";", ":", "=", "=>", "{a=", "'", `"`, "'s'", `\`, `\u0041`, "b", "é", "NULL", "True", "1", "0", "-", ".", "e",
		" ", "\n", "\f", "#", "//", "/*", "*/", "/",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		frame := [][2]string{{"[", "]"}, {"{k=", "}"}, {"{", "=1}"}, {"['", "']"}}[random.IntN(4)]
		for range random.IntN(6) {
			frame[0] += pieces[random.IntN(len(pieces))]
		}
		texts = append(texts, []byte(frame[0]+frame[1]))
	}
	tree := codec.JSON[any]()
	for i, theirs := range askJava(t, "parse", texts) {
		ours, err := codec.AppendStrictJSON(nil, texts[i])
		got, _ := tree.Decode(ours)
		want, _ := tree.Decode(theirs)
		if (err != nil) != (theirs == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: Gson gives %q, we give %q, %v", texts[i], theirs, ours, err)
		}
	}
}
