package turn

import (
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/errand/errand/internal/store/cache"
)

// After a failed summary, the log must gain this many entries before the next try. That doubles with each failure.
const firstBackoff, longestBackoff = 4, 1024

// backoffs keep a summary that always fails from being paid for at every turn. They are kept by the key of its span.
type backoffs struct {
	once  sync.Once
	byKey *otter.Cache[string, backoff]
}

type backoff struct {
	from, entries int64
	hangs         int // tries that took longer than a reply waits
}

func (bs *backoffs) get(key string) backoff {
	bs.once.Do(func() { bs.byKey = cache.New(1<<20, func(backoff) int { return 0 }) })
	b, _ := bs.byKey.GetIfPresent(key)
	return b
}

// failed notes the failure of a summary that began when the log ended with last.
func (bs *backoffs) failed(key string, last int64, hung bool) {
	b := bs.get(key)
	b.from, b.entries = last, min(max(2*b.entries, firstBackoff), longestBackoff)
	if hung {
		b.hangs++
	}
	bs.byKey.Set(key, b)
}

// maySummarise reports whether there are messages before cut, and their summary has not failed lately.
func (t *turn) maySummarise(cut int) bool {
	if cut == 0 {
		return false
	}
	b := t.chores.backoffs.get(t.log.Span(cut).Key())
	return t.log.Last() >= b.from+b.entries
}
