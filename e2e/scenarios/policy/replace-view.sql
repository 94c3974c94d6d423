-- A view is copied whole at each sync, and its new column waits like any other.
--! on postgres mysql
--! config {schema: {mode: manual}, tables: {rules: [{match: "@.leader", write: replace}]}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
CREATE VIEW leader AS SELECT nick FROM member WHERE score > 15;
--! sync
--! equal leader
UPDATE member SET score = 40 - score * 2;
CREATE OR REPLACE VIEW leader AS SELECT nick, score FROM member WHERE score > 15;
--! sync
--! waiting column_added leader score
--! rows leader nick [["ada"]]
--! absent leader score
--! run changes approve --all
--! sync
--! equal leader member
