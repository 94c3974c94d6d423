-- A cascade through a table's own rows is followed to any depth.
--! on postgres mysql
CREATE TABLE folder (id int PRIMARY KEY, parent int, link int,
  FOREIGN KEY (parent) REFERENCES folder (id) ON DELETE CASCADE, FOREIGN KEY (link) REFERENCES folder (id) ON DELETE SET NULL);
INSERT INTO folder VALUES (1,NULL,NULL),(2,1,NULL),(3,2,NULL),(4,3,NULL),(5,NULL,4),(6,5,NULL);
--! sync
INSERT INTO folder VALUES (7,4,NULL);
DELETE FROM folder WHERE id = 1;
--! sync
--! rows folder id,parent,link [[5,null,null],[6,5,null]]
