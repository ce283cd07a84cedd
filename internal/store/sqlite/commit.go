package sqlite

import (
	"errors"

	"github.com/ncruces/go-sqlite3"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/store"
)

func (d *driver) Commit(batch []*store.Write) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.commit(batch)
	return nil
}

// commit halves a batch in which one write may be at fault, until that one is alone.
func (d *driver) commit(batch []*store.Write) {
	err := d.transact(func() error { return d.applyAll(batch) })
	if err != nil && len(batch) > 1 && !errors.Is(err, sqlite3.IOERR) && !errors.Is(err, sqlite3.BUSY) {
		undo(batch)
		d.commit(batch[:len(batch)/2])
		d.commit(batch[len(batch)/2:])
		return
	}
	if errors.Is(err, errandtype.ErrDiskFull) {
		batch[0].Undo()
		err = d.transactInLittleRoom(func() error { return d.applyAll(batch) })
	}
	if err != nil {
		for _, w := range batch {
			w.Fail(err)
		}
	}
}

// transact commits what work does, or rolls it back.
func (d *driver) transact(work func() error) error {
	err := d.writer.exec("BEGIN IMMEDIATE")
	if err == nil {
		err = work()
	}
	if err == nil {
		err = d.writer.exec("COMMIT")
	}
	if err != nil && !d.writer.GetAutocommit() {
		_ = d.writer.exec("ROLLBACK") // the first error is the one to report
	}
	return classify(err)
}

// applyAll runs all of each write, or leaves no trace of one whose requirement is unmet.
//
// A savepoint copies each page that a write changes, and few requirements fail after
// the first statement. So the batch runs without any, and again with them if one does.
func (d *driver) applyAll(batch []*store.Write) error {
	for i, w := range batch {
		halfDone, err := d.run(w)
		if err != nil {
			return err
		}
		if halfDone {
			undo(batch[:i+1])
			return d.applyWithSavepoints(batch)
		}
	}
	return nil
}

// applyWithSavepoints starts the transaction again.
func (d *driver) applyWithSavepoints(batch []*store.Write) error {
	if err := d.writer.Exec("ROLLBACK; BEGIN IMMEDIATE"); err != nil {
		return err
	}
	for _, w := range batch {
		if err := d.writer.exec("SAVEPOINT write"); err != nil {
			return err
		}
		halfDone, err := d.run(w)
		if halfDone {
			err = d.writer.exec("ROLLBACK TO write")
		}
		if err == nil {
			err = d.writer.exec("RELEASE write")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func undo(batch []*store.Write) {
	for _, w := range batch {
		w.Undo()
	}
}

// run runs the statements of w, up to the first requirement that is unmet.
// halfDone says that there was one, and that other statements had run before it.
func (d *driver) run(w *store.Write) (halfDone bool, err error) {
	for i := range w.Statements {
		s := &w.Statements[i]
		var scan func(store.Row) error
		if s.Into != nil {
			scan = func(r store.Row) error { return w.Scan(s, r) }
		}
		if err := d.writer.query(s.SQL, s.Args, scan); err != nil {
			return false, err
		}
		changed := d.writer.Changes() > 0
		if s.Else != nil && !changed {
			w.Unmet(s)
			return i > 0, nil
		}
		w.Report(s, changed)
	}
	return false, nil
}
