package workspace

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/store"
)

// Keys are printable ASCII. Those of groups start with "#", and sort before those of users.
const (
	groups = "#"
	users  = "$"
	top    = "\x7f"
)

// A Range holds the workspaces whose key is at least From and below To.
type Range struct{ From, To string }

// Every user, and every group.
var (
	Users  = Range{users, top}
	Groups = Range{groups, users}
)

// UsersLike holds the users whose id starts with prefix.
func UsersLike(prefix string) Range { return startingWith(url.PathEscape(prefix)) }

func startingWith(key string) Range { return Range{key, key + top} }

// GroupsLike returns, for each platform that has groups and each of the
// prefixes, the range of the groups whose id starts with it.
func GroupsLike(ctx context.Context, s *store.Store, prefixes []string) (ranges []Range, err error) {
	for rest := Groups; ; {
		first, err := rest.keys(ctx, s, "", 1)
		if len(first) == 0 || err != nil {
			return ranges, err
		}
		platform, _, _ := strings.Cut(first[0], ",")
		for _, prefix := range prefixes {
			ranges = append(ranges, startingWith(platform+","+url.PathEscape(prefix)))
		}
		rest.From = platform + "," + top
	}
}

// Search returns, in order, up to max keys above after that lie in any of the ranges.
func Search(ctx context.Context, s *store.Store, ranges []Range, after string, max int) (keys []string, err error) {
	for _, r := range ranges {
		found, err := r.keys(ctx, s, after, max)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return keys[:min(len(keys), max)], nil
}

// No one table has a row for every workspace, so keys merges three indexes.
func (r Range) keys(ctx context.Context, s *store.Store, after string, limit int) ([]string, error) {
	return store.List(ctx, s, store.Column[string], `
		SELECT * FROM (SELECT DISTINCT workspace FROM errand.conversations WHERE workspace >= $1 AND workspace < $2 ORDER BY 1 LIMIT $3) AS c
		UNION SELECT * FROM (SELECT DISTINCT workspace FROM errand.tasks WHERE workspace >= $1 AND workspace < $2 ORDER BY 1 LIMIT $3) AS t
		UNION SELECT * FROM (SELECT key FROM errand.workspaces WHERE key >= $1 AND key < $2 ORDER BY 1 LIMIT $3) AS w
		ORDER BY 1 LIMIT $3`, max(r.From, after+" "), r.To, limit)
}
