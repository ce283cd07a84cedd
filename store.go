package errand

import (
	"cmp"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/sqlite"
)

// A Store is where an agent keeps its data. It comes from [SQLite] or from package
// postgres, and is closed to other implementations: the promises rest on SQL that
// is tested on those two.
type Store interface{ backend }

type backend = store.Backend

// SQLite is the store of one machine: a data folder, made if need be, that one
// process uses at a time. The default folder is "errand-data".
func SQLite(folder string) Store { return sqlite.Folder(cmp.Or(folder, "errand-data")) }

// Backup writes a consistent copy of a data folder, which may be in use, to the
// new data folder to. The copy holds the folder's secret key too. If folder
// has no database, the error is an [io/fs.ErrNotExist].
func Backup(folder, to string) error { return sqlite.Folder(folder).Backup(sqlite.Folder(to)) }

// The files of a data folder that hold its data. The second exists once the
// agent has needed a key and [Config] had no SecretKey.
const (
	DatabaseFile = "errand.db"
	KeyFile      = "secret.key"
)

// A Bucket holds the contents of files, under random keys. Package bucket
// provides S3, GCS and Azure. For a key that is gone, Get's error must be
// [io/fs.ErrNotExist], and Delete must have none.
type Bucket = errandtype.Bucket
