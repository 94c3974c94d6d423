-- A lost slot is a gap in the log: with `on_gap: backfill` a fresh copy brings the table in line.
--! on postgres -postgres-owner
CREATE TABLE shelf (id int PRIMARY KEY);
INSERT INTO shelf VALUES (1),(2);
--! sync
--! stop
DELETE FROM shelf WHERE id = 1;
SELECT pg_terminate_backend(active_pid, 60000) FROM pg_replication_slots;
SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots;
INSERT INTO shelf VALUES (3);
--! sync
--! equal
--! backfills shelf 2
