package sqlite

import (
	"encoding/binary"

	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// The writer reaches its WAL through the file system below, which does two things.
//
// It joins a commit's writes into one system call, where SQLite makes two for each
// page. That is safe only with synchronous = FULL: SQLite then syncs the WAL before
// it lets any other connection know of the new pages.
//
// And it refuses a commit for which the database's file has no room; see room.go.
const (
	writerVFS = "errand"
	maxJoined = 256 << 10 // bytes
	// frameHeader is the length of what precedes each page. In the last of a transaction,
	// its second word is the database's size in pages: https://sqlite.org/fileformat.html#wal_file_format
	frameHeader = 24
)

func init() { vfs.Register(writerVFS, fileSystem{vfs.Find("").(vfs.VFSFilename)}) }

type fileSystem struct{ vfs.VFSFilename }

func (fs fileSystem) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, granted, err := fs.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		database, _ := vfsutil.UnwrapFile[vfs.FileSizeHint](name.DatabaseFile())
		file = &walFile{File: file, database: database}
	}
	return file, granted, err
}

// A walFile holds back a run of writes until anything else is asked of it.
type walFile struct {
	vfs.File
	database vfs.FileSizeHint // SQLite's own handle: to close another would drop its locks on some systems
	pages    int64            // as the last frame's header has them

	held []byte
	at   int64 // where held belongs
}

func (f *walFile) WriteAt(data []byte, at int64) (int, error) {
	if len(data) == frameHeader {
		f.pages = int64(binary.BigEndian.Uint32(data[4:]))
	} else if f.pages > 0 {
		needed := f.pages * int64(len(data))
		f.pages = 0
		if err := allocate(f.database, needed); err != nil {
			return 0, err
		}
	}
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
