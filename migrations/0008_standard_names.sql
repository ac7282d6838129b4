-- Renames schema objects. No row is rewritten and no index is rebuilt.

-- Tables, each with its constraints, indexes and sequence. Renaming a primary key renames its index.
alter table account_links rename to email_tokens;
alter table email_tokens rename constraint account_links_pkey to email_tokens_pkey;
alter table email_tokens rename constraint account_links_account_id_fkey to email_tokens_account_id_fkey;
alter table email_tokens rename constraint account_links_purpose_check to email_tokens_purpose_check;
alter index account_links_account_id_idx rename to email_tokens_account_id_idx;
alter index account_links_email_idx rename to email_tokens_email_idx;

alter table carried_votes rename to imported_vote_counts;
alter table imported_vote_counts rename constraint carried_votes_pkey to imported_vote_counts_pkey;
alter table imported_vote_counts
    rename constraint carried_votes_listing_id_fkey to imported_vote_counts_listing_id_fkey;

alter table finished_days rename to daily_rankings;
alter table daily_rankings rename column votes to vote_count;
alter table daily_rankings rename constraint finished_days_pkey to daily_rankings_pkey;
alter index finished_days_day_listing_id_idx rename to daily_rankings_day_listing_id_idx;

alter table finished_months rename to monthly_rankings;
alter table monthly_rankings rename column votes to vote_count;
alter table monthly_rankings rename constraint finished_months_pkey to monthly_rankings_pkey;
alter index finished_months_month_rank_idx rename to monthly_rankings_month_rank_idx;

alter table midnights rename to rollovers;
alter table rollovers rename constraint midnights_pkey to rollovers_pkey;

alter table notices rename to alert_notifications;
alter table alert_notifications rename column discord_id to discord_endpoint_id;
alter table alert_notifications rename column tries to try_count;
alter table alert_notifications rename constraint notices_pkey to alert_notifications_pkey;
alter table alert_notifications rename constraint notices_account_id_fkey to alert_notifications_account_id_fkey;
alter table alert_notifications rename constraint notices_alert_id_fkey to alert_notifications_alert_id_fkey;
alter table alert_notifications
    rename constraint notices_discord_id_fkey to alert_notifications_discord_endpoint_id_fkey;
alter index notices_alert_id_idx rename to alert_notifications_alert_id_idx;
alter index notices_due_at_idx rename to alert_notifications_due_at_idx;
alter sequence notices_id_seq rename to alert_notifications_id_seq;

alter table pings rename to ping_schedule;
alter table ping_schedule rename column failures to failure_count;
alter table ping_schedule rename constraint pings_pkey to ping_schedule_pkey;
alter table ping_schedule rename constraint pings_listing_id_fkey to ping_schedule_listing_id_fkey;
alter index pings_due_at_idx rename to ping_schedule_due_at_idx;

alter table settled_days rename to aggregated_days;
alter table aggregated_days rename constraint settled_days_pkey to aggregated_days_pkey;

-- Columns and indexes of the other tables.
alter table alerts rename column at to created_at;
alter table attempts rename column took_ms to duration_ms;
alter table audit_log rename column at to created_at;
alter table leases rename column until to expires_at;

alter table deliveries rename column since to queued_at;
alter table deliveries rename column player to player_hash;
alter table deliveries rename column tries to try_count;
alter table deliveries rename column failures to failure_count;
alter table deliveries rename column bare_closes to bare_close_count;
alter index deliveries_by_line rename to deliveries_open;
alter index deliveries_closed_on rename to deliveries_held_with_bare_close;

alter table endpoints rename column told_down to down_notified;
alter table endpoints rename column failed_probes to failed_probe_count;
alter index endpoints_with_news rename to endpoints_pending_alert;

alter table listings rename column proved_at to verified_at;
alter index listings_to_prove rename to listings_to_verify;

alter table mojang_calls rename column made to call_count;
alter table mojang_calls rename column until to expires_at;
alter table mojang_calls rename column only_row to singleton;
alter table mojang_calls rename constraint mojang_calls_only_row_check to mojang_calls_singleton_check;

alter table site rename column only_row to singleton;
alter table site rename constraint site_only_row_check to site_singleton_check;

alter table status_days rename column checks to check_count;
alter table status_days rename column answered to success_count;

alter table voidings rename column at to created_at;
alter table voidings rename column listings to listing_ids;
alter table voidings rename column votes to vote_count;
alter table voidings rename column voided to voided_count;
alter table voidings rename column rewards_cancelled to cancelled_reward_count;
alter table voidings rename column rewards_reopened to reopened_reward_count;
alter index voidings_under_way rename to voidings_unfinished;

alter table votes rename column proof to captcha_id;
alter index votes_once_per_proof rename to votes_once_per_captcha;

-- A view keeps its own column names, so `backed` is renamed there too.
alter table reviews rename column backed to has_valid_vote;
alter view shown_reviews rename to visible_reviews;
alter view visible_reviews rename column backed to has_valid_vote;

alter table listings rename column changed to updated_xid;
alter table statuses rename column changed to updated_xid;
alter table tallies rename column changed to updated_xid;
alter index listings_changed_idx rename to listings_updated_xid_idx;
alter index statuses_changed_idx rename to statuses_updated_xid_idx;

-- A plpgsql body is stored as text and does not follow a column rename, so both bodies are replaced.
alter function mark_changed rename to set_updated_xid;
alter trigger mark_changed on listings rename to set_updated_xid;
alter trigger mark_changed on statuses rename to set_updated_xid;
create or replace function set_updated_xid() returns trigger language plpgsql as $$
begin
    new.updated_xid := pg_current_xact_id();
    return new;
end $$;

alter function back_review rename to update_has_valid_vote;
alter trigger back_review on votes rename to update_has_valid_vote;
create or replace function update_has_valid_vote() returns trigger language plpgsql as $$
begin
    update reviews set has_valid_vote = has_voted_for(account_id, listing_id)
    where account_id = new.account_id and listing_id = new.listing_id;
    return null;
end $$;
