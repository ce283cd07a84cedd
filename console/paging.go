package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A list is read with one row more than it shows, to tell whether it goes on.
const (
	pageSize = 50
	readSize = pageSize + 1
)

// cut returns the rows that fit a page, and notes the key after which the rest begin.
func cut[T any](v *visit, rows []T, key func(T) string) []T {
	if len(rows) <= pageSize {
		return rows
	}
	v.next = key(rows[pageSize-1])
	return rows[:pageSize]
}

// window pages a list that a limit keeps short enough to read whole.
func window[T any](v *visit, all []T, after string, key func(T) string) []T {
	all = slices.DeleteFunc(all, func(row T) bool { return key(row) <= after })
	slices.SortFunc(all, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	return cut(v, all, key)
}

// A seal hides a list's key in a link, since the name of a memory or of a file
// can hold a secret.
type seal struct{ aead cipher.AEAD }

// newSeal takes a workspace's version, which is random once it has a secret, is
// on no page, and is the same for every node.
func newSeal(version int64) (seal, error) {
	key := sha256.Sum256(strconv.AppendInt(nil, version, 10))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return seal{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return seal{aead}, err
}

func (s seal) close(key string) string {
	if key == "" {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, []byte(key), nil))
}

func (s seal) open(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return "", errBadLink
	}
	key, err := s.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return "", &problem{http.StatusConflict, "The workspace has changed since this link was made. Start again from the first page."}
	}
	return string(key), nil
}
