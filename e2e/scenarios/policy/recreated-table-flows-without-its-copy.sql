-- A table that came back under its name flows on when its copy is declined.
--! on postgres mysql
--! config {schema: {backfill: never}}
CREATE TABLE roster (id int PRIMARY KEY);
INSERT INTO roster VALUES (1);
--! sync
DROP TABLE roster;
CREATE TABLE roster (id int PRIMARY KEY);
--! sync 3
--! run changes approve --all --no-backfill
--! sync
INSERT INTO roster VALUES (2);
--! sync
--! rows roster id [[1],[2]]
--! backfills roster 1
