-- With `on_gap: halt`, a gap stops the tables until their copies are approved.
--! on postgres
--! config {source: {on_gap: halt}}
CREATE TABLE shelf (id int PRIMARY KEY);
INSERT INTO shelf VALUES (1),(2);
--! sync
--! stop
--! run teardown
DELETE FROM shelf WHERE id = 1;
--! sync 3
--! status shelf halted
--! waiting backfill_needed shelf
--! rows shelf id [[1],[2]]
--! run changes approve --all
--! sync
--! equal
