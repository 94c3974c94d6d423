-- A row that is purged right after its date has got another type is judged by the date that it had before.
--! on postgres
--! config {tables: {rules: [{match: "@.visit", archive: {column: day, after: 90d}, deletes: mark, history: true}, {match: "@.event", archive: {column: day, after: 90d}}]}}
CREATE TABLE visit (id int PRIMARY KEY, day date, n int);
CREATE TABLE event (id int PRIMARY KEY, day date, n int);
INSERT INTO visit VALUES (1,'2001-01-01',0),(2,'2999-01-01',0),(3,'2001-01-01',0),(4,'2001-01-01',0),(5,'2001-01-01',0);
INSERT INTO event VALUES (1,'2001-01-01',0),(2,'2999-01-01',0);
--! sync
--! stop
UPDATE visit SET n = 1 WHERE id = 3;
ALTER TABLE visit ALTER COLUMN day TYPE timestamp;
UPDATE visit SET day = NULL WHERE id = 4;
DELETE FROM visit WHERE id < 5;
ALTER TABLE event ALTER COLUMN day TYPE timestamp;
TRUNCATE event;
--! sync
--! rows visit id,_tw_archived_at?,_tw_deleted_at? [[1,true,false],[2,false,true],[3,true,false],[4,false,true],[5,false,false]]
--! history visit id n {"1": [["copy",0]], "2": [["copy",0],["delete",0]], "3": [["copy",0],["update",1]], "4": [["copy",0],["update",0],["delete",0]], "5": [["copy",0]]}
--! rows event id,_tw_archived_at? [[1,true]]
--! run verify
