-- Text and integers are hashed alike by the copy and the log, NULL stays NULL, and the hashing follows a rename.
--! on postgres mysql
--! config {hash_key: a-key-for-this-scenario-alone-0123456789, tables: {rules: [{match: "@.person", hash_columns: [email, badge]}]}}
CREATE TABLE person (id int PRIMARY KEY, email varchar(40), badge bigint);
INSERT INTO person VALUES (1,'classified-é@example.com',-42),(2,NULL,NULL);
--! sync
INSERT INTO person VALUES (3,'classified-é@example.com',-42);
--! sync
--! rows person id,email [[1,"c4a39d33a01802f0bfd3aa2add187ba040cc9ceafefc5fac238267204d8e9b61"],[2,null],[3,"c4a39d33a01802f0bfd3aa2add187ba040cc9ceafefc5fac238267204d8e9b61"]]
--! rows person id,badge [[1,"204ab72dd2ae3b4e9918a9cd74455ea273fba4e89edb376a7abcd0fbeed1566a"],[2,null],[3,"204ab72dd2ae3b4e9918a9cd74455ea273fba4e89edb376a7abcd0fbeed1566a"]]
ALTER TABLE person RENAME COLUMN email TO contact;
DELETE FROM person WHERE id < 3;
UPDATE person SET contact = 'classified-2@example.com';
--! sync
--! rows person id,contact [[3,"e24e5d1647d0a1227b35c705b5618b4e3e050066e1bb806350ce5af1d0949d77"]]
--! secret classified-
