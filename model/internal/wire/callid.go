package wire

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// CallID returns id if it is 1 to maxLen of A-Za-z0-9_-, and otherwise a hash of
// it that is. So a call and its result still match, and distinct ids stay
// distinct.
func CallID(id string, maxLen int) string {
	if id != "" && len(id) <= maxLen && !strings.ContainsFunc(id, unportable) {
		return id
	}
	return HashID(id, min(maxLen, 24))
}

// HashID returns n letters and digits, 52 at most, that depend on id alone.
func HashID(id string, n int) string {
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:n]
}

func unportable(r rune) bool {
	portable := r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return !portable
}
