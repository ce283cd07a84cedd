package sqlite

import (
	"context"
	"errors"
	"os"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/store"
)

// A deletion is a write too, and must work on a full disk. Two invariants see
// to that. The WAL's file always has walRoom bytes, which no other program can
// take. And the database's file always has room for all that the WAL holds, so
// a checkpoint can always free those bytes for the next transaction.

const (
	walRoom = 4 << 20 // SQLite starts the WAL again after 1,000 pages
	growth  = 256 << 10
)

// reserveWAL grows the WAL to walRoom, if it can. Zeros are no valid frames.
// It also makes syncs faster, as they need not record a new length.
func (d *driver) reserveWAL() {
	file, err := os.OpenFile(d.path+"-wal", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return
	}
	zeros := make([]byte, 64<<10)
	for size := info.Size(); size < walRoom && err == nil; size += int64(len(zeros)) {
		_, err = file.Write(zeros)
	}
	_ = file.Sync()
}

// allocate grows the database's file to hold a transaction that is about to commit.
func allocate(database vfs.FileSizeHint, needed int64) error {
	size, err := database.Size()
	if err != nil || size >= needed {
		return err
	}
	return vfs.SystemError(database.SizeHint(needed+growth), sqlite3.FULL)
}

// transactInLittleRoom is for work that found the disk full. It gets the whole
// WAL, and the pages that it frees, which could fill that, are overwritten later.
func (d *driver) transactInLittleRoom(work func() error) error {
	if err := d.writer.Exec("PRAGMA wal_checkpoint(RESTART); PRAGMA secure_delete = FAST"); err != nil {
		return classify(err)
	}
	err := d.transact(work)
	if err == nil {
		d.unwiped = true
		_ = d.wipe() // Scrub tries again, and reports a failure
	}
	return errors.Join(err, d.writer.Exec("PRAGMA secure_delete = ON"))
}

// wipe overwrites the free pages, by filling them with zeros a few at a time.
// Its table outlives a crash, and so tells the next start to finish the job.
func (d *driver) wipe() (err error) {
	defer func() { err = errors.Join(err, d.writer.Exec("PRAGMA secure_delete = ON")) }()
	// The zeros need not be overwritten in their turn.
	if err := d.writer.Exec("PRAGMA secure_delete = FAST; CREATE TABLE IF NOT EXISTS wipe (zeros BLOB)"); err != nil {
		return err
	}
	for {
		if err := d.writer.Exec("PRAGMA wal_checkpoint(RESTART)"); err != nil {
			return err
		}
		free, err := d.writer.number("PRAGMA freelist_count")
		if err != nil {
			return err
		}
		if free == 0 {
			break
		}
		// Half a page less than whole pages, so that the last row needs no new one.
		size := min(free*d.pageSize-d.pageSize/2, walRoom/4)
		if err := d.writer.query("INSERT INTO wipe (zeros) VALUES (zeroblob($1))", []any{size}, nil); err != nil {
			return err
		}
	}
	err = d.writer.Exec("DROP TABLE wipe")
	d.unwiped = err != nil
	return err
}

// Scrub overwrites what deleted rows have left in free pages and in the WAL.
func (d *driver) Scrub(context.Context) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	if d.writer == nil {
		return errandtype.ErrClosed
	}
	if d.unwiped {
		if err := d.wipe(); err != nil {
			return classify(err)
		}
	}
	defer d.reserveWAL()
	return classify(d.writer.Exec("PRAGMA wal_checkpoint(TRUNCATE)"))
}

// number runs a statement that gives one.
func (c *conn) number(sql string) (n int64, err error) {
	err = c.query(sql, nil, func(r store.Row) error { return r.Scan(&n) })
	return n, err
}
