package files

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/wlynxg/chardet"
	"github.com/wlynxg/chardet/lookup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/limit"
)

const (
	// maxEncoded is enough bytes, in any encoding, for more than maxText of UTF-8.
	maxEncoded = 4*maxText + 16
	maxSample  = 16 << 10
)

// decodedAs has the names under which x/text decodes what chardet names otherwise.
var decodedAs = map[string]string{"CP949": "EUC-KR", "CP932": "Shift_JIS", "TIS-620": "Windows-874", "UTF-8-SIG": "UTF-8"}

// charsetOf reports whether data is text, and names its encoding unless that is UTF-8.
func charsetOf(data []byte) (charset string, isText bool) {
	binary := bytes.IndexByte(data, 0) >= 0
	if !binary && !bytes.Contains(data, iso2022Shift) && isUTF8(data) {
		return "", true
	}
	sample := data[:min(len(data), 1024)] // only UTF-16 and UTF-32 have zeros, and they show at once
	if !binary {
		sample = sampleOf(data)
	}
	charset = chardet.Detect(sample).Charset
	charset = cmp.Or(decodedAs[charset], charset)
	encoding, _ := lookup.LookupEncoding(charset)
	if encoding == nil || strings.HasPrefix(charset, "UTF-") {
		return charset, encoding != nil
	}
	// A guess is wrong if its encoding has no character for many of the bytes.
	return charset, !binary && 100*strings.Count(decode(sample, charset), "\uFFFD") <= len(sample)
}

// iso2022Shift leads into the wide characters of ISO 2022, all of whose bytes are ASCII, and so valid UTF-8.
var iso2022Shift = []byte("\x1b$")

// sampleOf returns the first lines that are not plain ASCII. The rest tell nothing, and detection is slow.
func sampleOf(data []byte) (sample []byte) {
	for line := range bytes.Lines(data) {
		telling := bytes.IndexFunc(line, func(r rune) bool { return r >= utf8.RuneSelf || r == '\x1b' })
		if telling >= 0 {
			line = line[max(telling-100, 0):] // the line may be the whole file
			sample = append(sample, line[:min(len(line), maxSample-len(sample))]...)
		}
		if len(sample) == maxSample {
			break
		}
	}
	return sample
}

// isUTF8 allows for a few stray bytes, as in a file that two programs have written to.
func isUTF8(data []byte) bool {
	stray, wide := 0, 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			wide++
		} else if r == utf8.RuneError {
			stray++
		}
		data = data[size:]
	}
	return 10*stray <= wide
}

// decode returns the start of a text as UTF-8, with no byte order mark.
func decode(data []byte, charset string) string {
	encoding, _ := lookup.LookupEncoding(charset)
	if encoding == nil {
		encoding = unicode.UTF8
	}
	var decoder transform.Transformer = encoding.NewDecoder()
	if charset == "" { // the first release knew a text's encoding only by its mark
		decoder = unicode.BOMOverride(decoder)
	}
	decoded, _, _ := transform.Bytes(decoder, data[:min(len(data), maxEncoded)]) // these decoders replace what is invalid
	return strings.TrimPrefix(string(decoded), "\uFEFF")
}

var closesFile = regexp.MustCompile(`(?i)([<＜][\s\p{Z}\p{Cf}]*)([/／][\s\p{Z}\p{Cf}]*file\b)`)

// element puts a file's text between tags that nothing in it can close.
func element(ref Ref, text string) string {
	kept := limit.Bytes(text, maxText)
	body := closesFile.ReplaceAllString(chat.Defuse(kept), `$1\$2`)
	if len(kept) < len(text) {
		body += "\n[The rest of the file is cut off.]"
	}
	text = fmt.Sprintf("\n<file name=%q>\n%s\n</file>", chat.Defuse(ref.Name), body)
	if ref.Charset != "" && !strings.HasPrefix(ref.Charset, "UTF-") && !strings.HasPrefix(ref.Charset, "ISO-2022-") {
		return Notes([]Ref{ref}, fmt.Sprintf(guessed, ref.Charset)) + text
	}
	return text
}
