package tool

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/model"
)

// An Offer is the tools that a model is told about.
type Offer struct {
	Tools  []model.Tool
	Digest string // never empty
}

// With returns the offer with one more tool.
func (o Offer) With(t model.Tool) Offer {
	return Offer{append(slices.Clip(o.Tools), t), chat.Digest(o.Digest, t.Name, t.Description, string(t.Schema))}
}

type listed struct {
	name   string
	place  int // in Set.offer
	digest string
}

// firstFrom returns where in the index the names from name on begin.
func (s *Set) firstFrom(name string) int {
	i, _ := slices.BinarySearchFunc(s.index, name, func(l listed, name string) int { return cmp.Compare(l.name, name) })
	return i
}

// Offered returns the tools that rights allow, in the order of adding. It looks
// only at the names that begin as a pattern does, so other tenants' tools cost nothing.
func (s *Set) Offered(rights Rights) Offer {
	if len(rights) == 0 {
		return Offer{s.offer.Tools, cmp.Or(s.offer.Digest, "none")}
	}
	var allowed []listed
	// A tool must be in every list, so one is enough to search: best, one that is not of everything.
	narrow := slices.IndexFunc(rights, func(patterns []string) bool { return !slices.Contains(patterns, "*") })
	for _, pattern := range rights[max(narrow, 0)] {
		prefix := pattern[:strings.IndexAny(pattern+"*", `*?[\`)]
		for _, l := range s.index[s.firstFrom(prefix):] {
			if !strings.HasPrefix(l.name, prefix) || prefix == pattern && l.name != pattern {
				break
			}
			if rights.Allow(l.name) {
				allowed = append(allowed, l)
			}
		}
	}
	slices.SortFunc(allowed, func(a, b listed) int { return a.place - b.place })
	allowed = slices.Compact(allowed)
	if len(allowed) == len(s.index) {
		return s.Offered(nil)
	}
	var tools []model.Tool
	digests := make([]string, len(allowed))
	for i, l := range allowed {
		tools, digests[i] = append(tools, s.offer.Tools[l.place]), l.digest
	}
	return Offer{tools, chat.Digest(digests...)}
}

// Resolve returns the tool that a model means by name. A tool outside the rights
// is treated as if it did not exist.
func (s *Set) Resolve(name string, rights Rights) (*Tool, error) {
	if t := s.byName[name]; t != nil && (rights.Allow(name) || slices.Contains(s.unlisted, name)) {
		return t, nil
	}
	var names []string
	for _, t := range s.Offered(rights).Tools {
		names = append(names, t.Name)
	}
	if meant, ok := nameMeant(name, slices.Concat(names, s.unlisted)); ok {
		return s.byName[meant], nil
	}
	if len(names) == 0 {
		return nil, errors.New("there are no tools; answer without one")
	}
	return nil, fmt.Errorf("there is no tool named %q; the tools are %s", limit.Brief(name, 200), strings.Join(names, ", "))
}

var (
	// trimmings are what chat templates put around a name, and servers fail to take off.
	trimmings    = regexp.MustCompile(`^(?i:functions?|tools?|default_api)[.:/]|(:\d+|\(\)|<\|.*)$`)
	noSeparators = strings.NewReplacer("_", "", "-", "", " ", "")
)

// nameMeant returns the one of names that name stands for, whatever its case,
// separators and trimmings. It reports false if there are none, or several.
func nameMeant(name string, names []string) (string, bool) {
	if slices.Contains(names, name) {
		return name, true
	}
	name = trimmings.ReplaceAllString(strings.TrimSpace(name), "")
	if slices.Contains(names, name) {
		return name, true
	}
	name = noSeparators.Replace(name)
	alike := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !strings.EqualFold(noSeparators.Replace(n), name) })
	if len(alike) != 1 {
		return "", false
	}
	return alike[0], true
}
