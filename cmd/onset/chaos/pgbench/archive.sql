-- Deletes some rows, and changes the keys of others.
BEGIN;
DELETE FROM history WHERE id IN (SELECT id FROM history ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED);
UPDATE history SET id = -id WHERE id IN (SELECT id FROM history WHERE id > 0 ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED);
COMMIT;
