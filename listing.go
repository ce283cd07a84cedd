package errand

import "iter"

// listPage is how many rows a listing reads at once.
const listPage = 64

// failing returns a listing that yields only an error.
func failing[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) { yield(*new(T), err) }
}

// mapped returns a listing of what public makes of each row. An error ends it.
func mapped[Row, T any](rows iter.Seq2[Row, error], public func(Row) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for row, err := range rows {
			var item T
			if err == nil {
				item, err = public(row)
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

// converted is mapped for a conversion that cannot fail.
func converted[Row, T any](rows iter.Seq2[Row, error], public func(Row) T) iter.Seq2[T, error] {
	return mapped(rows, func(row Row) (T, error) { return public(row), nil })
}

// without returns a listing that lacks the unwanted rows.
func without[T any](rows iter.Seq2[T, error], unwanted func(T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		rows(func(row T, err error) bool { return err == nil && unwanted(row) || yield(row, err) })
	}
}
