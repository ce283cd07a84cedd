package sqlite

import "github.com/ncruces/go-sqlite3/vfs"

// SQLite adds a page to the WAL with two system calls, one for its header. The
// file system below joins those of a commit into one.
//
// That is safe only with synchronous = FULL: SQLite then syncs the WAL before it
// lets any other connection know of the new pages.
const (
	joiningVFS = "errand"
	maxJoined  = 256 << 10 // bytes
)

func init() { vfs.Register(joiningVFS, joining{vfs.Find("").(vfs.VFSFilename)}) }

type joining struct{ vfs.VFSFilename }

func (j joining) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, granted, err := j.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &walFile{File: file}
	}
	return file, granted, err
}

// A walFile holds back a run of writes until anything else is asked of it.
type walFile struct {
	vfs.File
	held []byte
	at   int64 // where held belongs
}

func (f *walFile) WriteAt(data []byte, at int64) (int, error) {
	// Past the reserved room the disk may be full, which the writing transaction must be the one to learn.
	reserved := at+int64(len(data)) <= walRoom
	if !reserved || at != f.at+int64(len(f.held)) || len(f.held) >= maxJoined {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.at = at
	}
	if !reserved {
		return f.File.WriteAt(data, at)
	}
	f.held = append(f.held, data...)
	return len(data), nil
}

// flush forgets what it cannot write, since SQLite then gives the transaction up.
func (f *walFile) flush() error {
	if len(f.held) == 0 {
		return nil
	}
	_, err := f.File.WriteAt(f.held, f.at)
	f.held = f.held[:0]
	return err
}

func (f *walFile) Sync(flags vfs.SyncFlag) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *walFile) ReadAt(data []byte, at int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(data, at)
}

func (f *walFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *walFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}
