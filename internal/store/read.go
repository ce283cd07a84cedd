package store

import (
	"context"
	"iter"
)

// Each calls row for every row of a query. row must not use the store.
func (s *Store) Each(ctx context.Context, row func(Row) error, sql string, args ...any) error {
	err := s.Driver.Query(ctx, sql, args, row)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return unavailable(err)
}

// Get scans the one row that a statement may return into its Into.
func (s *Store) Get(ctx context.Context, query Statement) (found bool, err error) {
	err = s.Each(ctx, func(r Row) error {
		found = true
		return r.Scan(query.Into...)
	}, query.SQL, query.Args...)
	return found, err
}

// Select makes a statement for Get.
func Select(sql string, args ...any) Statement { return Statement{SQL: sql, Args: args} }

// To returns the statement with its Into set.
func (s Statement) To(dest ...any) Statement {
	s.Into = dest
	return s
}

// List returns every row of a query, each filled in by scan.
func List[T any](ctx context.Context, s *Store, scan func(*T, Row) error, sql string, args ...any) ([]T, error) {
	var list []T
	err := s.Each(ctx, func(r Row) error {
		list = append(list, *new(T))
		return scan(&list[len(list)-1], r)
	}, sql, args...)
	return list, err
}

// Column is the scan function of a query with one column.
func Column[T string | int64](value *T, r Row) error { return r.Scan(value) }

// Pages yields every item of a listing that is read in pages of the given size.
// page gets the last item so far, which at first is zero. An error ends the listing.
func Pages[T any](size int, page func(last T, size int) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for last := *new(T); ; {
			items, err := page(last, size)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, last = range items {
				if !yield(last, nil) {
					return
				}
			}
			if len(items) < size {
				return
			}
		}
	}
}
