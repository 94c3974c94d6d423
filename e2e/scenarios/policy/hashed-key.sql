-- Updates and deletes find their rows under a hashed key.
--! on postgres mysql
--! config {hash_key: a-key-for-this-scenario-alone-0123456789, backfill: {chunk_rows: 1}, tables: {rules: [{match: "@.login", hash_columns: [email]}]}}
CREATE TABLE login (email varchar(40) PRIMARY KEY, visits int);
INSERT INTO login VALUES ('classified-a',1),('classified-b',1),('classified-c',1);
--! sync
UPDATE login SET visits = 2 WHERE email = 'classified-a';
UPDATE login SET email = 'classified-d' WHERE email = 'classified-b';
DELETE FROM login WHERE email = 'classified-c';
--! sync
--! rows login email,visits [["b8ca6f6ddafd94a3f9ed55d0f730259fa9d113f5f0188d37d69206449a1b950e",2],["8b2deee52e8cd2db07b03b1ae3524563c24957eb64db6994d37c7baa765560f3",1]]
--! secret classified-
