package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailwater-cdc/tailwater/cdc"
)

const (
	tokenVersion = 1
	tokenFormat  = "postgres/%d system=%d timeline=%d"
)

// history says whose log a position is in.
type history struct {
	system   uint64
	timeline int32
}

func (h history) position(lsn uint64) cdc.Position {
	return cdc.Position{Seq: lsn, Token: fmt.Sprintf(tokenFormat, tokenVersion, h.system, h.timeline)}
}

func parseToken(token string) (history, error) {
	var h history
	var version int
	_, err := fmt.Sscanf(token, tokenFormat, &version, &h.system, &h.timeline)
	if version > tokenVersion {
		return h, fmt.Errorf("the saved position has format %d, and this Tailwater reads up to %d; upgrade it", version, tokenVersion)
	}
	if err != nil {
		return h, fmt.Errorf("%w: the saved position is not one of a PostgreSQL server", cdc.ErrGap)
	}
	return h, nil
}

func readHistory(ctx context.Context, conn *pgconn.PgConn) (history, error) {
	found, err := pglogrepl.IdentifySystem(ctx, conn)
	if err != nil {
		return history{}, fmt.Errorf("identify the server: %w", err)
	}
	system, err := strconv.ParseUint(found.SystemID, 10, 64)
	return history{system, found.Timeline}, err
}

// contains fails with ErrGap unless this log has all that another had up to the position. After a failover it may not.
func (h history) contains(ctx context.Context, conn *pgconn.PgConn, at cdc.Position) error {
	saved, err := parseToken(at.Token)
	switch {
	case err != nil || saved == h:
		return err
	case saved.system != h.system:
		return fmt.Errorf("%w: this is another server (system identifier %d, not %d)", cdc.ErrGap, h.system, saved.system)
	case saved.timeline < h.timeline:
		file, err := pglogrepl.TimelineHistory(ctx, conn, h.timeline)
		if err != nil {
			return fmt.Errorf("read the history of timeline %d: %w", h.timeline, err)
		}
		if at.Seq <= timelineEnd(string(file.Content), saved.timeline) {
			return nil
		}
	}
	return fmt.Errorf("%w: the server is on timeline %d, which lacks part of what was read from timeline %d up to %s",
		cdc.ErrGap, h.timeline, saved.timeline, pglogrepl.LSN(at.Seq))
}

// timelineEnd finds where a history file leaves a timeline, or returns 0.
func timelineEnd(file string, timeline int32) uint64 {
	for line := range strings.Lines(file) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == fmt.Sprint(timeline) {
			end, _ := pglogrepl.ParseLSN(fields[1])
			return uint64(end)
		}
	}
	return 0
}
