package position

import (
	"cmp"
	"context"
	"maps"
	"path"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/wire"
)

const (
	firstPoll = time.Millisecond
	lastPoll  = 50 * time.Millisecond
	// blindWait is how long commits are given to finish when the user may not see other sessions.
	blindWait = 5 * time.Second
)

// AwaitVisible returns once new reads see everything up to the token. A commit reaches the log before the tables.
func (l Log) AwaitVisible(ctx context.Context, conn *wire.Conn, through Token) error {
	switch through.Mode {
	case ByGTID:
		return poll(ctx, func() (bool, error) {
			visible, err := conn.Value("SELECT GTID_SUBSET(" + wire.Literal(through.GTIDs) + ", @@global.gtid_executed)")
			return visible == "1", err
		})
	case ByMariaDBGTID:
		end, err := l.End(conn)
		if err != nil {
			return err
		}
		return poll(ctx, func() (bool, error) {
			visible, err := snapshotPlace(conn)
			return visible.Rank() >= end.Rank(), err
		})
	default:
		return awaitCommitters(ctx, conn)
	}
}

func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := firstPoll; ; pause = min(pause+pause/4, lastPoll) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := wire.Pause(ctx, pause); err != nil {
			return err
		}
	}
}

func snapshotPlace(conn *wire.Conn) (Place, error) {
	if err := conn.Exec("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT"); err != nil {
		return Place{}, err
	}
	status, err := conn.Pairs(`SHOW STATUS LIKE 'binlog\_snapshot\_%'`)
	if ended := conn.Exec("ROLLBACK"); err != nil || ended != nil {
		conn.Close()
		return Place{}, cmp.Or(err, ended)
	}
	return parsePlace(path.Base(status["binlog_snapshot_file"]), status["binlog_snapshot_position"])
}

// awaitCommitters waits until no commit is under way, or until each session that was in one has been seen outside it or in
// another statement.
func awaitCommitters(ctx context.Context, conn *wire.Conn) error {
	var waiting map[string]string
	started := time.Now()
	return poll(ctx, func() (bool, error) {
		status, err := conn.Pairs("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
		if err != nil || status["ongoing_anonymous_transaction_count"] == "0" {
			return true, err
		}
		if privileged, err := SeesSessions(conn); err != nil || !privileged {
			return time.Since(started) > blindWait, err
		}
		committing, err := conn.Pairs(`SELECT ID, IFNULL(CRC32(INFO), 0) FROM information_schema.PROCESSLIST WHERE ID <> CONNECTION_ID()
			AND (STATE IN ('waiting for handler commit', 'query end', 'starting') OR STATE LIKE '%semi-sync ACK%')`)
		if waiting == nil {
			waiting = committing
		}
		maps.DeleteFunc(waiting, func(id, statement string) bool { return committing[id] != statement })
		return len(waiting) == 0, err
	})
}

// SeesSessions reports whether the user has the PROCESS privilege, directly or through a role.
func SeesSessions(conn *wire.Conn) (bool, error) {
	err := conn.Exec("SELECT 1 FROM information_schema.INNODB_CMP LIMIT 1")
	if wire.IsDenied(err) {
		return false, nil
	}
	return err == nil, err
}
