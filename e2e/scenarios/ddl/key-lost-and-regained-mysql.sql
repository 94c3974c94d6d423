-- A table that loses its key is skipped and can still be updated; with a key again it is followed again.
--! on mysql
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member DROP PRIMARY KEY;
--! sync
--! status member skipped
--! reason member key
UPDATE member SET score = 11 WHERE id = 1;
DELETE FROM member WHERE id = 2;
INSERT INTO member VALUES (1,'twin',12);
--! sync
ALTER TABLE member ADD PRIMARY KEY (nick);
--! sync
--! equal member
UPDATE member SET id = 5 WHERE nick = 'twin';
--! sync
--! equal member
--! status member streaming
