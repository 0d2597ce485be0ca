package codec

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"encoding/hex"
	"errors"
)

// ErrDecrypt is returned for bytes that were not encrypted with the codec's
// password and salt, or that were changed since.
var ErrDecrypt = errors.New("cannot decrypt: the value is not encrypted with this password and salt")

const ivSize = 16

// Encrypted wraps a codec in the encryption of Deckard, which is Spring
// Security's Encryptors.stronger: AES-256-GCM under a key derived from the
// password and the salt, which is in hex. Tombstones pass through.
//
// Equal values encrypt to different bytes, so do not use it for keys.
func Encrypted[T any](inner Codec[T], password, salt string) (Codec[T], error) {
	aead, err := springCipher(password, salt)
	if err != nil {
		return nil, err
	}
	encode := func(value T) ([]byte, error) {
		plain, err := inner.Encode(value)
		if err != nil || plain == nil {
			return nil, err
		}
		iv := make([]byte, ivSize, ivSize+len(plain)+aead.Overhead())
		rand.Read(iv)
		return aead.Seal(iv, iv, plain, nil), nil
	}
	decode := func(data []byte) (none T, err error) {
		if data == nil {
			return inner.Decode(nil)
		}
		if len(data) < ivSize {
			return none, ErrDecrypt
		}
		plain, err := aead.Open([]byte{}, data[:ivSize], data[ivSize:], nil) // empty is not nil
		if err != nil {
			return none, ErrDecrypt
		}
		return inner.Decode(plain)
	}
	return Custom(encode, decode), nil
}

func springCipher(password, salt string) (cipher.AEAD, error) {
	if password == "" {
		return nil, errors.New("the encryption password is empty")
	}
	saltBytes, err := hex.DecodeString(salt)
	if err != nil || salt == "" {
		return nil, errors.New("the encryption salt must be an even number of hex digits")
	}
	key, err := pbkdf2.Key(sha1.New, password, saltBytes, 1024, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithNonceSize(block, ivSize)
}
