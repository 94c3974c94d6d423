-- The application can update a table straight after dropping its key, with no daemon there to react.
--! on postgres -postgres-owner
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
--! stop
ALTER TABLE member DROP CONSTRAINT member_pkey;
UPDATE member SET score = 11 WHERE id = 1;
ALTER TABLE member ADD PRIMARY KEY (id);
DELETE FROM member WHERE id = 2;
--! sync
--! equal
