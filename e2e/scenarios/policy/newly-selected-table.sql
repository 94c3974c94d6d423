-- An edit of the configuration approves what it newly selects, even in manual mode.
--! on postgres mysql
--! config {schema: {mode: manual}, tables: {exclude: ["*.tmp_*"]}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
CREATE TABLE tmp_load (id int PRIMARY KEY);
INSERT INTO tmp_load VALUES (1);
--! sync
--! absent tmp_load
--! config {tables: {exclude: []}}
INSERT INTO tmp_load VALUES (2);
--! sync
--! waiting
--! equal
--! backfills member 1
