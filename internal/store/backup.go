package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup copies the SQLite store in dataDir, as of one moment, to a new file.
// A console may be running on it. Its schema is neither checked nor migrated,
// so any release can back up before an upgrade.
func Backup(ctx context.Context, databaseURL, dataDir, target string) error {
	if databaseURL != "" {
		return errors.New("a PostgreSQL store is backed up with pg_dump")
	}
	if _, err := os.Stat(filepath.Join(dataDir, FileName)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no store in %s: give the console's --data-dir", dataDir)
	}
	db, err := connect("", dataDir)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	file, err := os.OpenFile(target, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO $1`, target)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(target))
	}
	return nil
}
