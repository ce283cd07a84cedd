package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
)

// spans names the numbers of UTC's days, up to today, that the page offers.
var spans = map[int64]string{1: "Today", 7: "7d", 30: "30d", 365: "365d"}

type accountList struct {
	Spans []choice
	Total model.Usage
	Rows  []errand.AccountUsage
}

// accounts shows the tokens of each account with each model, the most first.
func (v *visit) accounts() (any, error) {
	days, err := number(v.query.Get("days"), 30)
	if err != nil || spans[days] == "" {
		return nil, errBadLink
	}
	var list accountList
	for _, n := range slices.Sorted(maps.Keys(spans)) {
		list.Spans = append(list.Spans, choice{spans[n], fmt.Sprint("?page=accounts&days=", n), n == days})
	}
	sums := map[[2]string]model.Usage{}
	for u, err := range v.agent.AccountUsage(v.ctx, "", time.Now().UTC().AddDate(0, 0, 1-int(days))) {
		if err != nil {
			return nil, err
		}
		key := [2]string{u.Account, u.Model}
		sums[key], list.Total = sums[key].Add(u.Usage), list.Total.Add(u.Usage)
	}
	var rows []errand.AccountUsage
	for key, used := range sums {
		rows = append(rows, errand.AccountUsage{Account: key[0], Model: key[1], Usage: used})
	}
	slices.SortFunc(rows, func(a, b errand.AccountUsage) int {
		return cmp.Or(b.Total()-a.Total(), strings.Compare(a.Account, b.Account), strings.Compare(a.Model, b.Model))
	})
	list.Rows, err = counted(v, listing(rows, nil))
	return list, err
}
