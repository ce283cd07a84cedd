// Package workspace keeps a workspace's settings, and caches what is derived
// from its memories and MCP servers.
package workspace

import (
	"cmp"
	"context"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/errand/errand/internal/base/when"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/cache"
)

// Settings are zero for a workspace that has never been changed.
type Settings struct {
	Version int64
	Zone    string
	Debug   int
	Staffed int // 1 if staff may have one of its conversations
}

// Query reads the workspace's settings into s.
func (s *Settings) Query(workspace string) store.Statement {
	return store.Select(`SELECT version, zone, debug, staffed FROM errand.workspaces WHERE key = $1`, workspace).To(&s.Version, &s.Zone, &s.Debug, &s.Staffed)
}

// Location returns the zone that the user chose, else the one that their
// platform reported, else fallback.
func (s Settings) Location(reported string, fallback *time.Location) *time.Location {
	if name := cmp.Or(s.Zone, reported); name != "" {
		if zone, err := when.Zone(name); err == nil {
			return zone
		}
	}
	return fallback
}

// Load reads a workspace's settings.
func Load(ctx context.Context, s *store.Store, workspace string) (settings Settings, err error) {
	_, err = s.Get(ctx, settings.Query(workspace))
	return settings, err
}

// Touch adds to w the statement that makes every node's cache of its workspace stale.
func Touch(w *store.Write) {
	w.Exec(`INSERT INTO errand.workspaces (key, version, zone, debug) VALUES ($1, $2, '', 0) ON CONFLICT (key) DO UPDATE SET version = $2`, w.Workspace, queue.Token())
}

// Cap makes w, which has touched its workspace $1, fail with over if a query gives more than max.
func Cap(w *store.Write, over error, query string, max int) {
	w.Require(over, `UPDATE errand.workspaces SET version = version WHERE key = $1 AND (`+query+`) <= $2`, w.Workspace, max)
}

// SetZone adds to w the statement that sets its workspace's time zone.
func SetZone(w *store.Write, zone string) {
	w.Exec(`INSERT INTO errand.workspaces (key, version, zone, debug) VALUES ($1, 0, $2, 0) ON CONFLICT (key) DO UPDATE SET zone = $2`, w.Workspace, zone)
}

// SetDebug adds to w the statement that turns its workspace's trace on or off.
func SetDebug(w *store.Write, on bool) {
	w.Exec(`INSERT INTO errand.workspaces (key, version, zone, debug) VALUES ($1, 0, '', $2) ON CONFLICT (key) DO UPDATE SET debug = $2`, w.Workspace, store.Flag(on))
}

// SettingsHolding declares what becomes of a workspace's settings.
func SettingsHolding(s *store.Store) Holding {
	return Holding{
		Tables: []string{"workspaces"},
		Reset:  func(w *store.Write) { w.Exec(`DELETE FROM errand.workspaces WHERE key = $1`, w.Workspace) },
		Export: func(ctx context.Context, to *Archive) error {
			settings, err := Load(ctx, s, to.Workspace)
			to.Note("timezone", settings.Zone)
			return err
		},
	}
}

// A Cache holds one value for each workspace, until the workspace is touched.
type Cache[V any] struct {
	values *otter.Cache[string, versioned[V]]
	load   func(ctx context.Context, workspace string) (V, error)
}

type versioned[V any] struct {
	version int64
	value   V
}

// NewCache keeps about maxBytes of what load returns.
func NewCache[V any](maxBytes int, size func(V) int, load func(ctx context.Context, workspace string) (V, error)) *Cache[V] {
	return &Cache[V]{cache.New(maxBytes, func(v versioned[V]) int { return size(v.value) }), load}
}

// Get returns a value that is no older than version.
func (c *Cache[V]) Get(ctx context.Context, workspace string, version int64) (value V, err error) {
	if version == 0 {
		return value, nil
	}
	if held, ok := c.values.GetIfPresent(workspace); ok && held.version == version {
		return held.value, nil
	}
	value, err = c.load(ctx, workspace)
	if err == nil {
		c.values.Set(workspace, versioned[V]{version, value})
	}
	return value, err
}
