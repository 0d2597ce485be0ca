package store

import (
	"database/sql/driver"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"
)

// outageStates are prefixes of PostgreSQL's error codes: a broken connection,
// a read-only server, a full disk or memory, a shutdown, and failed I/O.
var outageStates = []string{"08", "25006", "53", "57P", "58"}

var outageCodes = []int{sqlitecodes.SQLITE_BUSY, sqlitecodes.SQLITE_READONLY, sqlitecodes.SQLITE_IOERR, sqlitecodes.SQLITE_FULL, sqlitecodes.SQLITE_CANTOPEN}

// Unavailable reports whether err is the store being out of reach, full or
// read-only, and so no fault of the statement.
func Unavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.ContainsFunc(outageStates, func(state string) bool { return strings.HasPrefix(e.Code, state) })
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains(outageCodes, e.Code()&0xff) // the higher bits give details
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return !e.Timeout() // a deadline is the caller's own
	}
	return errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed)
}
