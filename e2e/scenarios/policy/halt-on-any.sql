-- Any change stops its table, and a rejection lets it go on, with nothing lost, as an approval does.
--! on postgres mysql
--! config {schema: {halt_on: [any]}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member ADD COLUMN bio text;
INSERT INTO member VALUES (3,'cy',30,'classified-0001');
--! sync 3
--! status member halted
--! waiting column_added member bio
--! rows member id [[1],[2]]
--! reject column_added member bio
--! sync
--! rows member id [[1],[2],[3]]
--! absent member bio
ALTER TABLE member RENAME COLUMN nick TO handle;
DELETE FROM member WHERE id = 1;
--! sync 3
--! waiting column_renamed member handle
--! kill
--! run changes approve --all
--! sync
--! rows member id,handle [[2,"bo"],[3,"cy"]]
--! status member streaming
--! secret classified-000
