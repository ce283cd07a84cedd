package memory

import (
	"context"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/model"
)

// Masked stands in the place of a secret.
const Masked = "[secret]"

// Masker returns a function that hides every value that the workspace has ever
// marked secret, and those that calls are about to.
func Masker(ctx context.Context, s *store.Store, workspace string, calls []model.Call) (func(string) string, error) {
	secrets, err := store.List(ctx, s, store.Column[string], `SELECT value FROM errand.secrets WHERE workspace = $1`, workspace)
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		secret, err := secretIn(ctx, s, workspace, call)
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, secret)
	}
	return newMask(secrets), nil
}

var (
	// A short number or word turns up by chance inside longer ones, which tell nothing about it.
	short = regexp.MustCompile(`^(?:\d{1,9}|[A-Za-z]{1,5})$`)
	// token takes a JSON escape apart from the word that follows it.
	token = regexp.MustCompile(`\\[nrt]|\\u[[:xdigit:]]{4}|\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d+(?:\.\d+)?|[A-Za-z]+`)

	longNumber = regexp.MustCompile(`^\d{10,}$`)
	four       = regexp.MustCompile(`\d{1,4}`)
	separators = strings.NewReplacer(" ", "", "-", "")

	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	urlPart    = regexp.MustCompile(`\S*[%+]\S*`)
	urlEscape  = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

type mask struct {
	anywhere *strings.Replacer
	whole    map[string]bool // the short secrets
}

func newMask(secrets []string) func(string) string {
	m := mask{whole: map[string]bool{}}
	var forms []string
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if short.MatchString(secret) {
			m.whole[secret] = true
		} else if secret != "" {
			forms = append(forms, secret, escaped(secret), escaped(escaped(secret)), html.EscapeString(secret))
			forms = append(forms, respelt(secret)...)
		}
	}
	if len(forms)+len(m.whole) == 0 {
		return func(text string) string { return text }
	}
	// The longest goes first, so that one secret within another leaves no rest. A mark stays as it is.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Masked)
	}
	m.anywhere = strings.NewReplacer(append(pairs, Masked, Masked)...)
	return m.hide
}

// respelt returns the other ways in which people type a secret: in one case, and a long number with or without its spaces.
func respelt(secret string) []string {
	forms := []string{strings.ToLower(secret), strings.ToUpper(secret)}
	if digits := separators.Replace(secret); longNumber.MatchString(digits) {
		fours := four.FindAllString(digits, -1)
		forms = append(forms, digits, strings.Join(fours, " "), strings.Join(fours, "-"))
	}
	return forms
}

func (m mask) hide(text string) string {
	text = m.literal(codec.Unescaped(text))
	text = jsonString.ReplaceAllStringFunc(text, func(quoted string) string { return m.behind(quoted, codec.Unescaped(quoted)) })
	return urlPart.ReplaceAllStringFunc(text, func(part string) string {
		once, form := unescapeURL(part), unescapeURL(strings.ReplaceAll(part, "+", " "))
		return m.behind(part, once, form, unescapeURL(once), unescapeURL(strings.ReplaceAll(once, "+", " ")))
	})
}

// behind returns text, unless a reading of it holds a secret. It then returns the reading that hides most.
func (m mask) behind(text string, readings ...string) string {
	most := 0
	for _, reading := range readings {
		hidden := m.literal(reading)
		if n := strings.Count(hidden, Masked) - strings.Count(reading, Masked); n > most {
			text, most = hidden, n
		}
	}
	return text
}

func (m mask) literal(text string) string {
	text = m.anywhere.Replace(text)
	if len(m.whole) == 0 {
		return text
	}
	return token.ReplaceAllStringFunc(text, func(word string) string {
		if m.whole[word] {
			return Masked
		}
		return word
	})
}

// unescapeURL leaves a stray percent sign as it is, where package url would give up.
func unescapeURL(text string) string {
	return urlEscape.ReplaceAllStringFunc(text, func(escape string) string {
		char, _ := url.PathUnescape(escape) // the pattern has checked it
		return char
	})
}

// secretIn returns the value that a call means to keep secret, or "". It reads
// arguments of the wrong type too, since a call that is refused is still shown.
func secretIn(ctx context.Context, s *store.Store, workspace string, call model.Call) (string, error) {
	if call.Name != setTool {
		return "", nil
	}
	in := gjson.Parse(call.Arguments)
	flag := in.Get("secret")
	secret := flag.Bool()
	if flag.Type == gjson.Null {
		var err error
		if secret, err = isSecret(ctx, s, workspace, in.Get("key").String()); err != nil {
			return "", err
		}
	}
	if !secret {
		return "", nil
	}
	return in.Get("value").String(), nil
}

// escaped is how text stands within a JSON string.
func escaped(text string) string {
	quoted := codec.Encode(text)
	return string(quoted[1 : len(quoted)-1])
}
