-- Under review nothing leaves at the first start, and each table is decided by itself.
--! on postgres mysql
--! config {schema: {initial: review}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
CREATE TABLE vault (id int PRIMARY KEY, code varchar(30));
INSERT INTO vault VALUES (1,'classified-0001');
--! sync
--! waiting table_added member, table_added vault
--! status member pending
--! absent member
INSERT INTO member VALUES (3,'cy',30);
INSERT INTO vault VALUES (2,'classified-0002');
--! run changes approve --all --table @.member
--! sync
--! equal member
--! waiting table_added vault
--! reject table_added vault
--! sync
--! status vault skipped
--! absent vault
--! secret classified-000
