-- What the store sends for the command of counter.ts, in the same round trips and on the same rows.
\startpipeline
BEGIN;
SELECT (SELECT format FROM tenon_format), number, shelf, version, row_bytes, record_bytes, timers, attention, deferred,
  sends, claims, backup, cursor, touches FROM states WHERE space = :space AND extension = :extension
  FOR UPDATE SKIP LOCKED;
\endpipeline
SELECT revision, failures, retry_at, stopped, problem FROM health WHERE state = :number;
SELECT value FROM rows WHERE shelf = :shelf AND collection = 'counts' AND head = '\x026e' AND tail_hash = '';
SELECT bytes FROM rows WHERE shelf = :shelf AND collection = 'counts' AND head = '\x026e' AND tail_hash = '';
\startpipeline
UPDATE rows SET tail = '', tag = NULL, bytes = bytes, value = value
  WHERE shelf = :shelf AND collection = 'counts' AND head = '\x026e' AND tail_hash = '';
UPDATE states SET row_bytes = row_bytes, touches = touches WHERE number = :number;
COMMIT;
\endpipeline
