package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/tidemark-kafka/tidemark/internal/problem"
)

// MinPassword is the least number of characters in a password.
const MinPassword = 12

const (
	argonMemory = 19 << 10 // KiB
	argonPasses = 2
	// argonPrefix starts a stored hash, so that a later release can tell it from a costlier one.
	argonPrefix = "$argon2id$v=19$m=19456,t=2,p=1$"
)

// hashing bounds the memory that a crowd at the sign-in form can take.
var hashing = make(chan struct{}, 2)

// hashWith gives the same result however a keyboard composes accents.
func hashWith(salt []byte, password string) string {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	key := argon2.IDKey(norm.NFKC.Bytes([]byte(password)), salt, argonPasses, argonMemory, 1, 32)
	return fmt.Sprintf("%s%s$%s", argonPrefix, base64.RawStdEncoding.EncodeToString(salt), base64.RawStdEncoding.EncodeToString(key))
}

func hashPassword(password string) (string, error) {
	if utf8.RuneCountInString(password) < MinPassword {
		return "", problem.New(problem.Invalid, "a password needs %d characters or more", MinPassword)
	}
	return hashWith([]byte(rand.Text()), password), nil
}

// passwordMatches takes as long for an empty hash, so that timing does not tell which names exist.
func passwordMatches(hash, password string) bool {
	encoded, _, _ := strings.Cut(strings.TrimPrefix(hash, argonPrefix), "$")
	salt, _ := base64.RawStdEncoding.DecodeString(encoded) // a damaged hash matches nothing
	return subtle.ConstantTimeCompare([]byte(hashWith(salt, password)), []byte(hash)) == 1
}
