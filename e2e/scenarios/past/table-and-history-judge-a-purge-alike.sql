-- The log's deleted row has lost its date to a cascade that the destination has not seen. Both tables go by one of the two.
--! on mysql
--! config {tables: {rules: [{match: "@.entry", deletes: mark, history: true, archive: {column: day, after: 90d}}]}}
CREATE TABLE period (day date PRIMARY KEY);
CREATE TABLE entry (id int PRIMARY KEY, day date, FOREIGN KEY (day) REFERENCES period (day) ON DELETE SET NULL);
INSERT INTO period VALUES ('2001-01-01'),('2099-01-01');
INSERT INTO entry VALUES (1,'2001-01-01'),(2,'2099-01-01');
--! sync
DELETE FROM period WHERE day = '2001-01-01';
DELETE FROM entry WHERE id = 1;
--! sync
--! run verify
